"""Class lists as platforms export them and as people save them."""

import re

import pytest

from tfx_course.classroom.identity import roster

CLASS = [("Student A", "1001"), ("Élève B", "1002")]
PLAIN = "Name,Student ID\nStudent A,1001\nÉlève B,1002\n"
SAME = {
    "plain": PLAIN,
    "semicolons": PLAIN.replace(",", ";"),
    "tabs": PLAIN.replace(",", "\t"),
    "Excel": "\ufeffsep=;\r\n" + PLAIN.replace(",", ";").replace("\n", "\r\n"),
    "letter case": PLAIN.replace("Name,Student ID", " NAME , student_id"),
    "empty rows": "\n" + PLAIN.replace("\n", "\n,\n\n"),
    "a title": "Transformers, autumn term\nClass list\n\n" + PLAIN,
    "empty columns": "".join(f",{line},,\n" for line in PLAIN.splitlines()),
    "a rule and a total": PLAIN + "---,---\nTOTAL,2",
    "joined files": PLAIN + PLAIN,
    "numbers with decimals": PLAIN.replace("1001", "1001.0").replace("1002", "1002.00"),
    "Chinese": "学号,姓名\n1001,Student A\n1002,Élève B",
    "German": '"Matrikelnummer";"Name";"Vorname"\n"1001";"A";"Student"\n"1002";"B";"Élève"',
    "French": "Prénom,Nom,Matricule\nStudent,A,1001\nÉlève,B,1002",
    "Moodle's grades": "First name,Last name,ID number\nStudent,A,1001\nÉlève,B,1002",
    "Canvas": (
        "Student,ID,SIS User ID,SIS Login ID,Section,Quiz (9)\n,,,,,Manual Posting\n"
        "    Points Possible,,,,,10.00\nStudent A,51,1001,sa,One,\nÉlève B,52,1002,sb,One,\n"
        '"Student, Test",53,,0f3a,One,'
    ),
}


def read(tmp_path, content, *report):
    path = tmp_path / "roster.csv"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return roster.read(path, *report)


@pytest.mark.parametrize("text", SAME.values(), ids=SAME)
def test_the_same_class(tmp_path, text):
    assert [(student.name, student.id) for student in read(tmp_path, text)] == CLASS


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (PLAIN.encode("cp1252"), "line 3: this is not UTF-8"),
        (b"PK\x03\x04", "is a workbook; save it as CSV"),
        ("Student A,1001\nStudent B,1002", "has no row of column names"),
        ('"Imię";"Indeks"\n"A, Student";"1001"', "no row of column names .* 'Imię', 'Indeks'"),
        (PLAIN + '"C, Student,1003', "line 4: a cell starts with a quotation mark"),
        ("Name,Student ID\n", "lists no students"),
        (PLAIN + "C, Student,1003", "line 4: more cells than column names"),
        (PLAIN + "Student C,2.02E+11", "line 4: a spreadsheet has rounded the id"),
        (PLAIN + "Student C,1001", "line 4: Student C has the id of Student A"),
        (PLAIN + ",1003", "line 4: there is an id but no name"),
        ("Name\nStudent A\nstudent a", "line 3: student a is listed twice"),
    ],
)
def test_an_unusable_list_names_the_cause(tmp_path, content, words):
    with pytest.raises(ValueError, match=words):
        read(tmp_path, content)


@pytest.mark.parametrize(("column", "noted"), [("Indeks", ["'Indeks'"]), ("Student ID", [])])
def test_ids_under_an_unknown_name_are_noted(tmp_path, column, noted):
    said = []
    read(tmp_path, f"Name,{column},Year\nStudent A,1001,2\nStudent B,1002,2", said.append)
    assert [re.search("'.*?'", message)[0] for message in said] == noted
