"""Whose work each file is."""

import cProfile
import pstats
import random

import pytest

from tests.course.classroom.making import (
    code,
    contents,
    grade,
    run,
    signed,
    stripped,
    totals,
    write_folder,
    write_zip,
    zipped,
)
from tfx_course.classroom.gradebook.collecting import Round
from tfx_course.classroom.gradebook.record import Gradebook, Student
from tfx_course.classroom.identity import owners
from tfx_course.classroom.identity.names import same, spellings, words
from tfx_course.classroom.identity.submissions import collect

A, B, C = "Student A", "Student B", "Student C"
ROSTER = f"Name,Student ID\n{A},1001\n{B},1002\n{C},1003\n"
ATTEMPT = "Week 1_{}_attempt_2026-10-01-09-30-00"


@pytest.fixture
def sort(two_notebooks, tmp_path):
    def sort(files, roster=None, write=write_folder):
        """Each row's number of files, the files in doubt, and the rows."""
        this = Round(two_notebooks.folder, two_notebooks.sheets)
        class_list = roster and write_folder(tmp_path, {"roster.csv": roster}) / "roster.csv"
        this.receive(write(tmp_path / "in", files), class_list)
        rows = this.rows()
        return {r.name: len(r.files) for r in rows}, [f.name for f in this.book.in_doubt], rows

    return sort


def layouts(h):
    one, other, two = h.answered, h.half, h.second
    return {
        "one folder of copies": (
            {
                "week1/03-masking.ipynb": one(A),
                "week1/03-masking (1).ipynb": one(B),
                "week1/Copy of 03-masking.ipynb": one(C),
            },
            {A: 1, B: 1, C: 1},
        ),
        "a browser's numbers": ({"hw1.ipynb": one(A), "hw1 (1).ipynb": other(B)}, {A: 1, B: 1}),
        "Colab's downloads": (
            {"03_masking.ipynb": one(A), "03_masking (1).ipynb": one(B)},
            {A: 1, B: 1},
        ),
        "namesakes with ids": (
            {"x.ipynb": one(A, "1"), "y.ipynb": one(A, "2")},
            {f"{A} (1)": 1, f"{A} (2)": 1},
        ),
        "one student's folder": ({"A/part1.ipynb": one(A), "A/part2.ipynb": two(A)}, {A: 2}),
        "the same, unsigned": ({"A/part1.ipynb": one(), "A/part2.ipynb": two()}, {"A": 2}),
        "Canvas": (
            {
                "a_340934_208490284_week1.zip": zipped({"week1/03-masking.ipynb": one(A)}),
                "a_340934_208490285_x.ipynb": two(),
            },
            {A: 2},
        ),
        "Moodle without folders": (
            {
                f"{A}_101_assignsubmission_file_03-masking.ipynb": one(A),
                f"{A}_101_assignsubmission_file_extra.ipynb": two(),
            },
            {A: 2},
        ),
        "Moodle's namesakes": (
            {
                f"{A}_17_assignsubmission_file_/a.ipynb": one(A),
                f"{A}_18_assignsubmission_file/a.ipynb": one(A),
            },
            {f"{A} (17)": 1, f"{A} (18)": 1},
        ),
        "Blackboard": (
            {
                ATTEMPT.format("sa1") + ".txt": "Name: Student A (sa1)",
                ATTEMPT.format("sa1") + "_03-masking.ipynb": one(A),
                ATTEMPT.format("sa1") + "_mine.ipynb": two(A),
            },
            {A: 2},
        ),
        "inside the bold, in capitals": (
            {"x.ipynb": signed(one(), A, form="**Your name: {}**"), "y.ipynb": two(A.upper())},
            {A: 2},
        ),
        "dates that look like Canvas's ids": (
            {"a_2026_1001_hw.ipynb": one(A), "b_2026_1001_hw.ipynb": one(B)},
            {A: 1, B: 1},
        ),
        "Chinese names of the same characters": (
            {"x.ipynb": one("学生甲乙"), "y.ipynb": two("学生乙甲")},
            {"学生甲乙": 1, "学生乙甲": 1},
        ),
        "odd endings": (
            {".ipynb": one(A), "b.txt": one(B), "c": stripped(one(C))},
            {A: 1, B: 1, C: 1},
        ),
        "a zip beside its folder": (
            {"hw.zip": zipped({"a.ipynb": one(A)}), "hw/a.ipynb": one(B)},
            {A: 1, B: 1},
        ),
        "unsigned, with litter": (
            {
                "class/sa/a.ipynb": one(),
                "class/sa/.ipynb_checkpoints/a-checkpoint.ipynb": one(),
                "class/sb_03-masking.ipynb.json": one(),
                "class/extra - sb.ipynb": two(),
                "class/.DS_Store": b"",
                "__MACOSX/class/._sb.ipynb": b"",
            },
            {"sa": 1, "sb": 2},
        ),
    }


@pytest.mark.parametrize("write", [write_folder, write_zip])
def test_layouts(two_notebooks, tmp_path, write):
    found, wanted = {}, {}
    for n, (layout, (files, wanted[layout])) in enumerate(layouts(two_notebooks).items()):
        this = Round(two_notebooks.folder, two_notebooks.sheets)
        this.receive(write(tmp_path / f"in{n}", files))
        found[layout] = {row.name: len(row.files) for row in this.rows()}
        assert not this.book.in_doubt, layout
    assert found == wanted


@pytest.mark.parametrize("name", [A, ""])
def test_two_answers_under_one_name_are_a_question(sort, homework, name):
    files = {"hw.ipynb": homework.answered(name), "hw (1).ipynb": homework.half(name)}
    assert sort(files)[:2] == ({}, sorted(files))


def test_the_roster_gives_names_and_a_row_to_everybody(sort, two_notebooks):
    h = two_notebooks
    files = {
        "x.ipynb": h.answered("a, student"),
        "y.ipynb": h.second("", "01001"),
        "1002_hw.ipynb": h.answered(),
    }
    counts, doubts, rows = sort(files, ROSTER)
    assert (counts, doubts) == ({A: 2, B: 1, C: 0}, [])
    assert rows[2].total == 0


@pytest.mark.parametrize(
    ("path", "name", "id", "why"),
    [
        ("x.ipynb", "Student Z", "", "fits nobody on the roster"),
        ("x.ipynb", A, "1002", f"its id is that of {B}"),
        ("x.ipynb", A, "9999", "but its id does not"),
        (f"{B}/x.ipynb", A, "", f"its path names {B}"),
        ("studentb_555_66666_x.ipynb", A, "1001", f"the account of {B}"),
        ("x.ipynb", "", "", "names nobody on the roster"),
    ],
)
def test_conflicting_evidence_is_listed(homework, hw, tmp_path, path, name, id, why):
    write_folder(tmp_path, {"roster.csv": ROSTER, f"in/{path}": homework.answered(name, id)})
    before = contents(tmp_path)
    result = grade(hw, tmp_path / "in", "--roster", tmp_path / "roster.csv", "--dry-run")
    assert f"In doubt: {path}" in result.stderr and why in result.stderr
    assert result.stdout.count("nothing handed in") == 3
    assert contents(tmp_path) == before


def test_equal_work_in_two_students_zips_is_counted_for_both(homework, hw, tmp_path):
    write_folder(tmp_path, {"roster.csv": ROSTER})
    for name in (A, B):
        archive = write_zip(tmp_path / f"{name}.zip", {"hw1.ipynb": homework.answered()})
        grade(hw, archive, "--roster", tmp_path / "roster.csv")
    assert totals(hw) == {A: "2", B: "2", C: "0"}


def test_the_account_comes_before_a_nickname(sort, homework):
    roster = f"Student,ID,SIS User ID,SIS Login ID,Section\n{A},555,1001,sa,1\n{A},556,1002,sb,1"
    counts, _, rows = sort({"x_LATE_556_7_hw.ipynb": homework.answered("Nickname")}, roster)
    assert counts == {f"{A} (1001)": 0, f"{A} (1002)": 1}
    assert (rows[1].late, rows[0].late) == ("yes", "")
    assert "is signed Nickname" in rows[1].warnings[0]


@pytest.mark.parametrize(
    ("file", "owner", "why"),
    [("gone.ipynb", A, "no file called gone.ipynb"), ("x.ipynb", "Z", "not on the roster")],
)
def test_a_mistaken_owner_is_refused(homework, hw, tmp_path, file, owner, why):
    write_folder(tmp_path, {"roster.csv": ROSTER, "in/x.ipynb": homework.answered()})
    options = ["--roster", tmp_path / "roster.csv", "--owner", file, owner]
    assert why in run("grade", hw, tmp_path / "in", *options).stderr


KIMS = {
    "Bo Kim": "1001",
    "April Kim": "1002",
    "Al Ng": "1003",
    "May Kim": "2025",
    "Sun Kim": "1130",
}
KIMS |= {"Summer Kim": "20250402", "Julio Kim": "1007"}
DATED = [
    "1003-77 - {} - April 2, 2025 930 AM",
    "1003-77 - {} - May 12, 2025 1130 PM",
    "{} 2 April 2025",
    "{}_May_2nd",
    "{} Sun Apr 6 11.30.05 2025",
    "{} 2025-04-02 at 11.30.05",
    "2025-04-02/{}",
    "{} 02.04.2025 1130",
    "{} 2025年4月2日",
    "{} - 3 de julio de 2025",
    "{} Summer 2025",
    "{} - April",
    "{} (May)",
]


@pytest.mark.parametrize("name", ["Bo Kim", "April Kim", "Kim, May", "Jo Kim"])
def test_a_date_or_a_time_is_nobodys_name_or_id(sort, homework, name):
    roster = "\n".join(["Name,Student ID", *map(",".join, KIMS.items())])
    files = {f"{form.format(name)}/a.ipynb": homework.answered() for form in DATED}
    counts, doubts, _ = sort(files, roster)
    wanted = {listed: len(files) * same(listed, name) for listed in KIMS}
    assert (counts, sorted(doubts)) == (wanted, sorted(files) if name == "Jo Kim" else [])


def test_one_students_id_beside_anothers_name_is_a_question(sort, homework):
    files = {f"{A} 1002.ipynb": homework.answered(), f"{B} 1002.ipynb": homework.answered()}
    assert sort(files, ROSTER)[:2] == ({A: 0, B: 1, C: 0}, [f"{A} 1002.ipynb"])


@pytest.mark.parametrize("signature", ["{name}|", "|{id}", "|"])
@pytest.mark.parametrize("path", ["{name}", "{name}/a", "hw ({id})/a", "x{name}_{id}_7000_a"])
def test_the_work_of_finding_owners_grows_in_step_with_the_class(
    homework, tmp_path, signature, path
):
    def calls(count, listed):
        folder, book = tmp_path / str(count), Gradebook()
        students = [{"name": f"Student {count}x{n}", "id": str(90000 + n)} for n in range(count)]
        for student in students * listed:
            book.add(Student(**student, listed=True))
        if not folder.exists():
            for student in students:
                notebook = {"cells": [{"id": "name"}, {"id": "answer-3-1"}]}
                signed(notebook, *signature.format(**student).split("|"))
                write_folder(folder, {f"{path.format(**student)}.ipynb": notebook})
        words.cache_clear()
        spellings.cache_clear()
        with cProfile.Profile() as profile:
            for _run in range(2):
                owners.receive(book, collect(folder, homework.sheets))
                owners.identify(book)
        assert sum(bool(file.sheets) for file in book.files) == count
        return pstats.Stats(profile).total_calls

    for listed in (False, True):
        assert calls(60, listed) < 6.6 * calls(10, listed)


NAMES = [A, B, C, "Student A B", "Student", "Élève D", "O'Student-E", "学生甲", "学生乙", "학생"]
FORMS = [
    "**Your name:** {}\n\n**Student ID:** {}",
    "**Your name: {}**\n\n**Student ID: {}**",
    "**Your name:**\n{}\n\n**Student ID:**\n{}",
    "Name: {}<br>Student ID: {}",
    "**你的姓名**：{}\n\n**你的学号**：{}",
]
PLACES = {
    "loose": "{file}",
    "folders": "{name} {n}/{file}",
    "numbered folders": "submission_{n}/work/{file}",
    "sections": "section {section}/{file}",
    "own zips": "upload{n}.zip/{file}",
    "shared zips": "section {section}.zip/hw/{file}",
    "Canvas": "{joined}_{account}_{upload}_{file}",
    "Canvas, zipped": "{joined}_LATE_{account}_{upload}_hw.zip/{file}",
    "Moodle": "{name}_{account}_assignsubmission_file/{file}",
    "Moodle, flat": "{name}_{account}_assignsubmission_file_{file}",
    "Blackboard": ATTEMPT.format("u{account}") + "_{file}",
    "Brightspace": "{account}-77 - {name} - Oct 1, 2026 930 AM - {file}",
}
FILES = ["{stem}", "{stem}", "Copy of {stem}", "hw1", "Untitled", "{name}", "{name}_{stem}"]


def shuffled_class(rng, h):
    """Files by their paths, each with its student's number in its last cell, and the students."""
    count, with_ids = rng.randint(1, 6), rng.choice([0, 0.5, 1])
    names = rng.choices(NAMES, k=count) if rng.random() < 0.3 else rng.sample(NAMES, count)
    students = [(name, f"{90000 + n}") for n, name in enumerate(names)]
    places = rng.sample(list(PLACES.values()), rng.choice([1, 1, 3]))
    files = {}
    for n, (name, id) in enumerate(students):
        place = rng.choice(places)
        for sheet in [0, *rng.choices([0, 1, 1], k=rng.randint(0, 2))]:
            typed = rng.choice([name, name.upper(), name.lower(), ", ".join(name.split()[::-1])])
            typed_id = id if rng.random() < with_ids else ""
            notebook = signed(h.blank(sheet), typed, typed_id, rng.choice(FORMS))
            notebook["cells"].append(code(f"{rng.randint(0, 1)}  # {n}"))
            values = {"name": name, "joined": name.lower().replace(" ", ""), "n": n}
            values |= {"section": n % 2, "account": 500 + n, "upload": 7000 + len(files)}
            file = rng.choice(FILES).format(stem=h.sheets[sheet].stem, name=name)
            paths = (place.format(file=f"{file}{f' ({i})' * (i > 0)}", **values) for i in range(99))
            files[next(f"{p}.ipynb" for p in paths if f"{p}.ipynb" not in files)] = notebook
    return files, students, len(places) == 1 and with_ids == 1


def with_zips(files):
    archives, loose = {}, {}
    for path, content in files.items():
        outer, is_zipped, inner = path.partition(".zip/")
        (archives.setdefault(f"{outer}.zip", {}) if is_zipped else loose)[inner or path] = content
    return loose | {name: zipped(members) for name, members in archives.items()}


@pytest.mark.parametrize("seed", range(3))
def test_no_signed_student_is_merged_split_or_dropped_unsaid(two_notebooks, tmp_path, seed):
    rng, settled = random.Random(seed), 0
    for trial in range(100):
        files, students, is_plain = shuffled_class(rng, two_notebooks)
        wrapper, write = rng.choice(["", "week 1/"]), rng.choice([write_folder, write_zip])
        packed = {wrapper + path: content for path, content in with_zips(files).items()}
        roster = None
        if rng.random() < 0.5:
            roster = tmp_path / "roster.csv"
            roster.write_text("\n".join(map(",".join, [("Name", "ID"), *students])), "utf-8")
        this = Round(two_notebooks.folder, two_notebooks.sheets)
        this.receive(write(tmp_path / f"in{trial}", packed), roster)
        rows, doubts, story = this.rows(), this.book.in_doubt, (trial, students, list(files))

        def author(file):
            return int(file.cells[-1].source.partition("#")[2])

        assert sum(len(row.files) for row in rows) + len(doubts) == len(files), story
        assert all(file.doubt for file in doubts), story
        for row in rows:
            authors = {author(file) for file in row.files}
            assert len({students[n][0] for n in authors}) <= 1, story
            assert len({file.signature.id for file in row.files} - {""}) <= 1, story
            assert len(authors) <= 1 or row.warnings, story  # namesakes who gave no id
        for n in range(len(students)):
            own = [row for row in rows if n in map(author, row.files)]
            said = any("--owner" in warning for row in own for warning in row.warnings)
            assert len(own) <= 1 or said, story
        if is_plain:  # asking about every file would pass the rest of this test
            assert (len(rows), doubts) == (len(students), []), story
            settled += 1
    assert settled > 10
