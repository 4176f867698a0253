"""Assigning the book's exercises and grading them, behind `tfx-lib assign` and `tfx-lib grade`.

Assigning     picking (with quick) -> items -> handout; `homework` runs in the students' notebooks
Exams         items -> exam (with variants) -> handout or paper; `quiz` exports quick questions
Whose work    archives -> submissions -> identity, with roster, platforms and names
Marking       grading -> matching -> kernel, which starts an examiner (with hidden) and a session
              (with shell), joined by a line; processes, confinement and proof keep the session in
The record    gradebook -> rows -> table, reports (with overview) and uploads

`assigning` takes a run of `tfx-lib assign` through the first two, and `collecting` a run of
`tfx-lib grade` through the last three.
"""
