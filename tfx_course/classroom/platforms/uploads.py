"""Grades and feedback in the forms that Canvas and Moodle take back.

The sources are Canvas's lib/gradebook_importer.rb and `infer_comment_context_from_filename`, and
Moodle's mod/assign/feedback/offline/importgradeslib.php and feedback/file/importziplib.php.
"""

import html
import io
import json
import re
import zipfile

from tfx_course.classroom.gradebook import spreadsheets
from tfx_course.classroom.gradebook.by_hand import EXCUSED
from tfx_course.classroom.gradebook.record import Gradebook
from tfx_course.classroom.gradebook.rows import Row
from tfx_course.classroom.platforms import scales
from tfx_lib._support.progress import Report

FOLDER = "upload"
GRADES = [f"{FOLDER}/{name}.csv" for name in ("canvas", "moodle", "moodle-comments")]
# Moodle skips a row if the grade was touched after this time, and a feedback file touches it.
_NEVER_STALE = "1 January 2099"


def files(
    title: str,
    out_of: float,
    book: Gradebook,
    rows: list[Row],
    pages: dict[str, bytes],
    report: Report,
) -> dict[str, bytes]:
    """Each file's name and content. `pages` are the feedback pages, by their names."""
    found = {"feedback.zip": zipped(pages)}
    for platform in ("canvas", "moodle"):
        known = [row for row in rows if platform in row.student.accounts]
        if not known:
            continue
        ready = [row for row in known if row.total is not None]  # a blank could erase a grade
        if platform == "canvas":
            column, scale = book.canvas_column or title, scales.on_canvas(book)
            found["canvas-feedback.zip"] = zipped(_canvas_feedback(ready, pages, report))
            ready = [row for row in known if row.total is not None or row.excused]
        else:
            scale = scales.on_moodle(book)
            found["moodle-feedback.zip"] = zipped({_moodle_name(r): pages[r.page] for r in ready})
        if not out_of:
            report(f"No {platform}.csv: no exercise is worth any points.")
            continue
        if not scale:
            report(f"No {platform}.csv yet: {_what_is_missing(platform, book)}")
            continue
        grades = {row: round((row.total or 0) * scale / out_of, 2) for row in ready}
        if platform == "canvas":
            tables = {"canvas.csv": _canvas(column, scale, grades)}
        else:
            tables = _moodle(scale, grades, report)
        found |= {n: spreadsheets.write(t).encode(errors="replace") for n, t in tables.items()}
        where = f'"{column}" in Canvas' if platform == "canvas" else "Moodle"
        report(f"In {platform}.csv, {out_of:g} of {out_of:g} is {scale:g}, for {where}.")
        if left := [row.name for row in rows if row not in grades and not row.excused]:
            report(f"Not in {platform}.csv, for want of a total or an account: {'; '.join(left)}")
        if left := [row.name for row in rows if row not in grades and row.excused]:
            report(
                f"Not in {platform}.csv, so excuse them in {platform.title()}: {'; '.join(left)}"
            )
    return {f"{FOLDER}/{name}": data for name, data in found.items()}


def _what_is_missing(platform: str, book: Gradebook) -> str:
    if platform == "canvas" and book.canvas_columns and not book.canvas_column:
        return (
            "say which assignment this is with --canvas-column NAME. The export has "
            f"{scales.listed(list(book.canvas_columns))}."
        )
    export = "an export of its gradebook" if platform == "canvas" else "its grading worksheet"
    return (
        f"say what the assignment is worth in {platform.title()} with --out-of POINTS, "
        f"or give {export} with --roster."
    )


def _canvas(column: str, scale: float, grades: dict[Row, float]) -> list[list[str]]:
    """Canvas finds a student by `ID`, and an assignment by its number or else its title."""
    table = [
        ["Student", "ID", "SIS User ID", "SIS Login ID", "Section", column],
        ["Points Possible", "", "", "", "", _number(scale)],  # read only for a new assignment
    ]
    for row, grade in grades.items():
        cell = EXCUSED if row.excused else _number(grade)
        table.append([row.name, row.student.accounts["canvas"], "", "", "", cell])
    return table


def _canvas_feedback(rows: list[Row], pages: dict[str, bytes], report: Report) -> dict[str, bytes]:
    """Canvas reads the first two numbers of a name as the student and one of their latest files.

    The student gets the feedback under that file's name, so it must be of that file's kind.
    """
    members, left = {}, []
    for row in rows:
        account, kinds = row.student.accounts["canvas"], {}
        for file in row.files:
            if (stamp := file.stamp) and stamp[:2] == ("canvas", account) and stamp.file:
                # A zip is read as a folder.
                ending = rf"_{account}_{stamp.file}_[^/]*?(?:(\.ipynb(?:\.json)?)$|\.zip$|/)"
                if found := re.search(ending, file.path.replace("\\", "/"), re.IGNORECASE):
                    kinds[int(stamp.file)] = "ipynb" if found[1] else "zip"
        if not kinds:
            left += [row.name] * bool(row.files)
            continue
        name, page = re.sub(r"[\W\d_]", "", row.student.name).lower() or "student", pages[row.page]
        latest, kind = max(kinds.items())
        content = zipped({"feedback.html": page}) if kind == "zip" else _as_notebook(page)
        members[f"{name}_{account}_{latest}_feedback.{kind}"] = content
    if left:
        report(
            "Not in canvas-feedback.zip, for want of a notebook or a zip from Canvas: "
            + "; ".join(left)
        )
    return members


def _as_notebook(page: bytes) -> bytes:
    """A notebook that shows the page, and runs nothing."""
    output = {"output_type": "display_data", "metadata": {}, "data": {"text/html": page.decode()}}
    cell: dict[str, object] = {
        "cell_type": "code",
        "execution_count": None,
        "metadata": {},
        "source": "",
        "outputs": [output],
    }
    return json.dumps(
        {"nbformat": 4, "nbformat_minor": 4, "metadata": {}, "cells": [cell]}
    ).encode()


def _moodle(scale: float, grades: dict[Row, float], report: Report) -> dict[str, list[list[str]]]:
    """An empty cell erases a comment, so the comments go apart, for those who have one."""
    table = [["Identifier", "Full name", "Grade", "Last modified (grade)"]]
    comments = [[*table[0], "Feedback comments"]]
    for row, grade in grades.items():
        participant = f"Participant {row.student.accounts['moodle']}"
        table.append([participant, row.name, _number(min(grade, scale)), _NEVER_STALE])
        if row.comment:
            comments.append([*table[-1], _as_html(row.comment)])
        if grade > scale:
            report(f"{row.name} gets {scale:g} in moodle.csv, not {grade:g}: Moodle takes no more.")
    return {"moodle.csv": table} | ({"moodle-comments.csv": comments} if comments[1:] else {})


def _as_html(comment: str) -> str:
    """What a spreadsheet would run is spelt as entities, so that it needs no apostrophe."""
    return re.sub(
        r"(?:^|(?<=;))\s*[-=+@][-=+@\s]*",
        lambda found: "".join(f"&#{ord(character)};" for character in found[0]),
        html.escape(comment, quote=False),
    )


def _number(points: float) -> str:
    return f"{points:.5f}".rstrip("0").rstrip(".")


def _moodle_name(row: Row) -> str:
    name = re.sub(r"[\W_]+", " ", row.student.name).strip() or "student"
    return f"{name}_{row.student.accounts['moodle']}_assignsubmission_file_/feedback.html"


def zipped(members: dict[str, bytes]) -> bytes:
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        for name, content in members.items():
            info = zipfile.ZipInfo(name)  # with no date, so that the same pages give the same zip
            info.external_attr = 0o644 << 16
            archive.writestr(info, content, zipfile.ZIP_DEFLATED)
    return data.getvalue()
