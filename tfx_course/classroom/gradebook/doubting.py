"""Marks in a gradebook of format 1 or 2 that may be 0 through no fault of the student's.

Their checks read the stubs from the instructor's chapters. A cell saved there could stop every
check, and an answer saved there made the same answer count as not attempted.
"""

from tfx_course.classroom.assignment import Sheet, Task
from tfx_course.classroom.code import fingerprint
from tfx_course.classroom.gradebook.record import Gradebook, Mark
from tfx_lib.editions.phrasebook import Phrasebook
from tfx_lib.exercises import stubs

FIRST_SOUND_FORMAT = 3


def doubt(book: Gradebook, sheets: list[Sheet]) -> None:
    """Have each notebook that lost an exercise graded again. Until then, hold back a likely 0."""
    if book.read_as >= FIRST_SOUND_FORMAT:
        return
    for sheet in sheets:
        words = Phrasebook(sheet.language)
        note = words.shared(
            "check",
            "An earlier release may have marked this wrongly. Run grade with the submissions.",
        )
        for key, outcome in book.outcomes.items():
            if key.partition(" ")[2] != sheet.stem:
                continue
            marks = outcome.marks
            tasks = [task for task in sheet.tasks if task.number in marks and not task.written]
            lost = [task for task in tasks if marks[task.number].passed is False]
            held = {
                task.number: Mark(None, note, marks[task.number].source)
                for task in lost
                if _bears_the_signs(marks[task.number], task, words)
            }
            if lost:
                warnings = outcome.warnings + [note] * bool(held)
                book.outcomes[key] = outcome._replace(
                    marks=marks | held, warnings=warnings, stopped_at=0
                )


def _bears_the_signs(mark: Mark, task: Task, words: Phrasebook) -> bool:
    def says(english: str) -> bool:
        return any(book.say("check", english, "") in mark.reason for book in (words, Phrasebook()))

    if says("The test stopped with {1}"):
        return True
    stub = stubs.sources().get(task.name, task.stub) if task.definition is None else task.stub
    edited = bool(mark.source) and fingerprint(mark.source) != fingerprint(stub)
    unstarted = "Not attempted yet.", "Not attempted yet: the fault is still there."
    return edited and any(map(says, unstarted))
