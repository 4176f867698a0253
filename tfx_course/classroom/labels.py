"""How an assigned cell says which exercise it belongs to: in two ways, as either may get lost."""

import re
from typing import NamedTuple

# Grading finds these in notebooks that were handed out long ago, so they are in no phrasebook.
NAME_LINES = {"en": "**Your name:**", "zh": "**你的姓名**："}
ID_LINES = {"en": "**Student ID:**", "zh": "**你的学号**："}
WRITTEN_LINES = {"en": "**Your answer to exercise {}:**", "zh": "**你对练习 {} 的回答**："}
NUMBER = r"\w+\.(?:\d+|Q\d*)"
STATEMENT = re.compile(rf"#+ (?:Exercise|练习) (?P<number>{NUMBER})(?:: |：)(?P<title>.+)")
WRITTEN = re.compile(rf"\**(?:Your answer to exercise|你对练习) ({NUMBER})(?: 的回答)?[*:：]*")
_MARKERS = {
    "given": "# The numbers for exercise",
    "answer": "# Your answer to exercise",
    "check": "# The check of exercise",
}
_ID = re.compile(r"(statement|given|answer|check)-(\w+)-(\d+|Q\d*)")


class Label(NamedTuple):
    role: str  # statement, given, answer or check
    number: str

    @property
    def id(self) -> str:
        return f"{self.role}-{self.number.replace('.', '-')}"

    def on(self, source: str) -> str:
        """A code cell's source under the comment that names it."""
        return f"{_MARKERS[self.role]} {self.number}\n{source}"


def find(source: str, is_code: bool, *ids: str) -> list[Label]:
    """Every label that a cell carries, the most trusted first: what students see, they maintain."""
    found = []
    if not is_code and (heading := STATEMENT.match(source)):
        found.append(Label("statement", heading["number"]))
    if not is_code and (line := WRITTEN.match(source)):
        found.append(Label("answer", line[1]))
    found += [
        Label(role, number)
        for role in ("answer", "check", "given")
        for number in re.findall(rf"^{_MARKERS[role]} ({NUMBER})", source, re.MULTILINE)
    ]
    return found + [Label(m[1], f"{m[2]}.{m[3]}") for m in map(_ID.fullmatch, ids) if m]
