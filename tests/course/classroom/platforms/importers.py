"""Stand-ins for what Canvas and Moodle do with an upload. uploads.py names their sources."""

import csv
import html
import re
import zipfile
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime

NOW = datetime(2026, 10, 5).timestamp()


def _lines(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file))


def _members(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


@dataclass
class Canvas:
    assignments: dict  # number: (title, points)
    grades: dict = field(default_factory=dict)  # by account and number
    attachments: dict = field(default_factory=dict)  # number: (account, name)

    def take_grades(self, path):
        header, *lines = _lines(path)
        assert "Student" in header[0] and "ID" in header[1] and "Section" in header[4]
        points = next(line for line in lines if "Points Possible" in line[0])
        for i, name in enumerate(header[5:], 5):
            found = re.search(r"\((\d+)\)$", name)
            titled = [n for n, (title, _) in self.assignments.items() if title == name]
            number = int(found[1]) if found else titled[0] if titled else 0
            self.assignments.setdefault(number, (name, float(points[i])))  # only if it is new
            for line in lines:
                if line is not points:  # whatever was there is replaced, even by a blank
                    self.grades[line[1], number] = line[i]

    def take_feedback(self, path):
        """What each student is sent: a name, which is their own file's, and the content."""
        sent = {}
        for name, content in _members(path).items():
            account, attachment = list(filter(str.isdigit, name.split("_")))[:2]
            owner, its_name = self.attachments.get(int(attachment), (None, ""))
            if owner == account:
                sent[account] = its_name, content
        return sent


@dataclass
class Moodle:
    maximum: float
    grades: dict = field(default_factory=dict)  # by participant
    comments: dict = field(default_factory=dict)
    touched: dict = field(default_factory=dict)
    files: dict = field(default_factory=dict)

    def take_grades(self, path):
        header, *lines = _lines(path)
        for row in (dict(zip(header, line, strict=True)) for line in lines):
            who, seen = row["Identifier"].removeprefix("Participant "), 0.0
            with suppress(ValueError):
                seen = datetime.strptime(row["Last modified (grade)"], "%d %B %Y").timestamp()
            if self.touched.get(who, 0) > seen + 60:
                continue
            if row["Grade"] and 0 <= float(row["Grade"]) <= self.maximum:
                self.grades[who], self.touched[who] = float(row["Grade"]), NOW
            if "Feedback comments" in row:  # it is shown as HTML
                self.comments[who] = html.unescape(re.sub("<.*?>", "", row["Feedback comments"]))

    def take_feedback(self, path):
        for name, content in _members(path).items():
            who, *plugin = name.split("/")[0].split("_", 4)[1:4]
            if who.isdigit() and plugin == ["assignsubmission", "file"]:
                self.files[who] = content.decode()
                self.touched.setdefault(who, NOW)  # it makes an empty grade to hold the file
