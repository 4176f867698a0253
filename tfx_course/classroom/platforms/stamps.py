"""What Canvas, Moodle and Blackboard write into the names of the files that they hand over."""

import re
from collections.abc import Container, Iterable
from typing import NamedTuple

# The sources are Canvas's lib/content_zipper.rb and Moodle's mod/assign/classes/downloader.php.
_MOODLE = re.compile(r"(?P<name>.*?)_(?P<account>\d+)_assignsubmission_")
_CANVAS = re.compile(
    r"(?P<name>[^_]*|\D*?)(?P<late>_LATE|_late)?_(?P<account>\d+)_"
    r"(?:(?P<file>\d+)_|(?:text|link)\.html$)"
)
_BLACKBOARD = re.compile(r".*?_(?P<account>[^_]+)_attempt_\d{4}(?:-\d\d){5}(?P<receipt>\.txt$)?")


class Stamp(NamedTuple):
    """The account from which a file was handed in."""

    platform: str
    account: str
    name: str = ""
    late: bool = False
    file: str = ""  # Canvas's id of the file, under which feedback goes back


def stamp_in(parts: Iterable[str], canvas_accounts: Container[str] = ()) -> Stamp | None:
    """The first stamp in a path. Short numbers may be a date, so they must be a known account."""
    for part in parts:
        if found := _MOODLE.match(part):
            return Stamp("moodle", found["account"], found["name"])
        if found := _BLACKBOARD.match(part):
            return Stamp("blackboard", found["account"])
        if found := _CANVAS.match(part):
            account, file = found["account"], found["file"] or ""
            if account in canvas_accounts or (len(account) > 2 and len(file) not in (1, 2)):
                return Stamp("canvas", account, found["name"], bool(found["late"]), file)
    return None


def is_receipt(name: str) -> bool:
    """Whether this is the text file that Blackboard adds to each attempt."""
    return bool((found := _BLACKBOARD.match(name)) and found["receipt"])
