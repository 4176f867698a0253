"""The assigned quick questions, in the forms that Moodle and Canvas import.

The sources are Moodle's question/format/xml/format.php, and Canvas's lib/cc/qti/qti_items.rb,
which writes the QTI 1.2 that Canvas reads back.
"""

import hashlib
from collections.abc import Mapping

from tfx_course.classroom import quick_questions
from tfx_course.classroom.assigning.picking import Picked
from tfx_course.classroom.pages import markup
from tfx_course.classroom.platforms.uploads import zipped
from tfx_course.classroom.quick_questions import Quick
from tfx_lib.editions.phrasebook import Phrasebook


def files(
    title: str, picks: list[Picked], language: str, worth: Mapping[str, float]
) -> dict[str, bytes]:
    """Each file's name and content: none, if no quick question was picked."""
    questions = []
    for picked in picks:
        if asked := [part for part in picked.parts if isinstance(part, Quick)]:
            words = Phrasebook(language, picked.path.stem)
            questions += [quick_questions.translated(question, words) for question in asked]
    if not questions:
        return {}
    title = "".join(filter(str.isprintable, title))  # XML cannot hold the others
    # Canvas takes a quiz with an identifier that it has seen for a new version of that one.
    ident = "tfx" + hashlib.sha256(repr((title, questions)).encode()).hexdigest()[:16]
    fill = markup.templates(words, title=title, questions=questions, worth=worth, ident=ident)
    package = {"imsmanifest.xml": fill("imsmanifest.xml"), f"{ident}.xml": fill("qti.xml")}
    return {"quiz/moodle.xml": fill("moodle.xml"), "quiz/canvas.zip": zipped(package)}
