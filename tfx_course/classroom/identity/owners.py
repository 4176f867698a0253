"""Deciding whose each file is. What the evidence does not settle is left to the instructor.

The evidence, strongest first: the account that a platform recorded, the id and name that the
notebook is signed with, and the names of the file and its folders.
"""

import re
from collections import defaultdict
from pathlib import PurePath

from tfx_course.classroom.gradebook.record import Gradebook, Student
from tfx_course.classroom.identity import dates
from tfx_course.classroom.identity.names import Signature, alike, same, words
from tfx_course.classroom.identity.register import Register, home_of
from tfx_course.classroom.identity.submissions import File
from tfx_course.classroom.platforms.stamps import Stamp

NOBODY = "nobody"
_BRIGHTSPACE = re.compile(r"^(\d+)-\d+ - ")  # its own numbers for the student and the assignment
_FIELDS = re.compile(r"[ _][-–—][ _]|[()\[\]]")


class DoubtError(Exception):
    """Why a file's owner cannot be told."""


def receive(book: Gradebook, files: list[File]) -> list[File]:
    """Add to the gradebook the files that it does not have, and return them."""
    at_path, by_name, new = defaultdict(list), defaultdict(list), []
    for file in book.files:
        at_path[file.path].append(file)
        by_name[file.name].append(file)
    met: set[File] = set()
    for file in files:
        known = [k for k in at_path[file.path] + by_name[file.name] if k not in met]
        digests = (file.digest, file.digest_of_text or file.digest)
        seen = (k for k in known if k.digest in digests and _same_place(k, file))
        if earlier := next(seen, None):
            earlier.path, earlier.cells = file.path, file.cells
            met.add(earlier)
            continue
        for earlier in known:  # a corrected file stays with its owner
            evidence = earlier.signature, earlier.stamp
            unchanged = earlier.path == file.path and evidence == (file.signature, file.stamp)
            if unchanged and (file.signature or file.label):
                file.owner, file.chosen = earlier.owner, earlier.chosen
        new.append(file)
    book.files += new
    return new


def choose(book: Gradebook, name: str, owner: str) -> None:
    """Record the instructor's word on whose the file `name` is."""
    wanted = PurePath(name).parts
    files = [file for file in book.files if file.name == name] or [
        file for file in book.files if PurePath(file.path).parts[-len(wanted) :] == wanted
    ]
    if len(files) > 1:
        files = [file for file in files if file.owner is None and not file.chosen] or files
    if not files:
        raise ValueError(f"--owner: no file called {name} has been handed in")
    if len({file.path for file in files}) > 1:
        raise ValueError(f"--owner: say which of {' and '.join(file.path for file in files)}")
    file = files[-1]
    file.owner, file.chosen, file.doubt = None, True, ""
    if owner.casefold() == NOBODY:
        return
    found = [s for s in book.present if s.answers_to(owner) or owner in s.accounts.values()]
    found = found or [s for s in book.present if s.name == owner]
    found = found or [s for s in book.present if same(s.name, owner)]
    if len(found) > 1:
        raise ValueError(f"--owner: {owner} could be {_listed(found)}; give an id")
    if not words(owner) or (not found and book.has_roster):
        raise ValueError(f"--owner: {owner!r} is not on the roster; add them to it")
    file.owner = (found[0] if found else book.add(Student(owner))).key


def identify(book: Gradebook) -> None:
    """Give each file that has no owner either one or a doubt."""
    register = Register(book)
    for file in sorted(book.in_doubt, key=_weakness):
        try:
            register.give(file, _owner(file, register))
        except DoubtError as doubt:
            file.doubt = str(doubt)
    later: dict[str, list[File]] = defaultdict(list)
    replaced = set()
    for file in reversed(book.files):
        if any(_replaces(other, file) for other in later[file.path]):
            replaced.add(file)
        later[file.path].append(file)
    book.files = [file for file in book.files if file not in replaced]


def _same_place(a: File, b: File) -> bool:
    """Whether the two have one path, or one name in two downloads and a sign of whose it is."""
    telling = bool(a.signature) or a.chosen or (any(a.places) and a.places == b.places)
    return a.path == b.path or (a.name == b.name and telling)


def _together(file: File, other: File) -> bool:
    """Whether `other` needs no question: it has the same place or home, or was set aside."""
    aside = other.chosen and other.owner is None
    return _same_place(file, other) or _share_a_home(file, other) or aside


def _share_a_home(a: File, b: File) -> bool:
    """Whether the two lie in one folder that can be a student's, of one batch of submissions."""
    return bool(a.home) and a.home == b.home and home_of(a) == home_of(b)


def _replaces(later: File, file: File) -> bool:
    """A file that was saved over another replaces it, unless it is someone else's."""
    if later.path != file.path or not set(file.sheets) <= set(later.sheets):
        return False
    if file.owner is None:
        return not file.signature.differs(later.signature) or later.owner is not None
    return later.owner == file.owner


def _weakness(file: File) -> tuple[bool, ...]:
    stamp, signature = file.stamp, file.signature
    agrees = bool(stamp and same(stamp.name, signature.name))
    return not stamp, not agrees, not signature.id, not signature.name, not file.sheets


def _owner(file: File, register: Register) -> Student:
    if file.stamp:
        student = _by_account(file, file.stamp, register)
    elif file.signature:
        student = _by_signature(file, register)
    else:
        student = _by_place(file, register)
    for other in register.files_of(student) if file.signature else ():
        ids = (file.signature.id, other.signature.id)
        both_theirs = all(map(student.answers_to, ids))  # as a number and a user name are
        mine = file.signature._replace(id="") if both_theirs else file.signature
        if mine.differs(other.signature) and other.path != file.path and not other.chosen:
            raise DoubtError(f"it would join {other.name}, which is signed {other.signature}")
    return student


def _by_account(file: File, stamp: Stamp, register: Register) -> Student:
    signature, platform = file.signature, stamp.platform

    def free(students: list[Student]) -> list[Student]:
        return [student for student in students if platform not in student.accounts]

    found = register.with_account(platform, stamp.account)
    if not found and platform == "blackboard":
        found = free(register.answering_to(stamp.account))
    if not found:
        found = free(register.called(stamp.name))
        if len(found) != 1 or not found[0].listed:
            signers = _signers(signature, found or free(_candidates(signature, register)))
            found = signers if signature and (signers or not register.has_roster) else found
    if not found and not register.has_roster:
        return register.add(_name_of(stamp, signature))
    student = _only(found, f"{platform.title()}'s account {stamp.account}")
    others = _signers(signature, _candidates(signature, register)) or register.called(
        signature.name
    )
    if others and student not in others:
        raise DoubtError(f"it came from the account of {student.name}, but another signed it")
    return student


def _name_of(stamp: Stamp, signature: Signature) -> str:
    """Moodle gives the name in full, Canvas runs it together, and Blackboard has none."""
    if stamp.platform == "moodle":
        return stamp.name
    fits = any(word in "".join(words(stamp.name)) for word in words(signature.name))
    if signature.name and (fits or not stamp.name):
        return signature.name
    return f"{stamp.name}_{stamp.account}".lstrip("_")


def _candidates(signature: Signature, register: Register) -> list[Student]:
    return list(
        dict.fromkeys(register.answering_to(signature.id) + register.called(signature.name))
    )


def _signers(signature: Signature, students: list[Student]) -> list[Student]:
    """Those whom a signature fits, by its id or else by its name."""
    if by_id := [student for student in students if student.answers_to(signature.id)]:
        return by_id
    return [s for s in students if same(s.name, signature.name) and not (s.id and signature.id)]


def _by_signature(file: File, register: Register) -> Student:
    signature = file.signature
    found = register.answering_to(signature.id) or _signers(
        signature, register.called(signature.name)
    )
    named = _named_by_path(file, register)
    if len(found) != 1 and len(named) == 1 and alike(named[0].name, signature.name):
        found = named if not found or named[0] in found else found
    if not found and not register.has_roster:  # an earlier run may have named a row after its path
        found = [s for s in _named_by_label(file, register, signed=False) if _unsigned(s, register)]
        found = [s for s in found if file.home or s.carried]
        if found:
            register.rename(found[0], signature.name or found[0].name)
    if not register.has_roster and (found or not signature.id):
        _refuse_namesakes(file, register)
    if not found and not register.has_roster:
        return register.add(signature.name or signature.id)
    if not found and (namesakes := register.called(signature.name)):
        raise DoubtError(f"its name fits {_listed(namesakes)}, but its id does not")
    student = _only(found, "its signature")
    if signature.name and not alike(student.name, signature.name) and student.name != student.id:
        raise DoubtError(f"its id is that of {student.name}")
    if named and student not in named:
        raise DoubtError(f"its path names {_listed(named)}, but another signed it")
    return student


def _unsigned(student: Student, register: Register) -> bool:
    return not any(file.signature or file.stamp for file in register.files_of(student))


def _refuse_namesakes(file: File, register: Register) -> None:
    """With no roster, two answers under one name may be two students'."""
    for other in register.signed(file.signature.name):
        if (
            file.rivals(other)
            and not (file.signature.id and other.signature.id)
            and not _together(file, other)
            and (file.digest != other.digest or (file.home and other.home))
        ):
            raise DoubtError(f"{other.name} is signed with the same name: one student, or two?")


def _by_place(file: File, register: Register) -> Student:
    if named := _named_by_path(file, register):
        return _only(named, "its path")
    if housemates := register.housemates(file):
        return _only(housemates, "its folder")
    if register.has_roster:
        raise DoubtError("its path names nobody on the roster")
    for other in register.labelled(file.label) if file.sheets else ():
        if file.rivals(other) and not _together(file, other):
            raise DoubtError(f"{other.name} has much the same name: one student, or two?")
    if found := _named_by_label(file, register):
        return _only(found, "its path")
    if not file.label:
        raise DoubtError("its path does not say whose it is")
    return register.add(file.label)


def _named_by_label(file: File, register: Register, signed: bool = True) -> list[Student]:
    """The students with just the name of the file's label, or with a folder of that name."""
    found = []
    for label in [file.label] if file.label else file.places:
        found += register.called(label) + register.at_home_in(label, signed=False)
        found += register.at_home_in(label, signed=True) if signed else []
    return list(dict.fromkeys(found))


def _named_by_path(file: File, register: Register) -> list[Student]:
    """The roster's students whose id or whole name stands in the file's path, outside a date."""
    if not register.has_roster:
        return []
    places = [dates.without(_BRIGHTSPACE.sub("", place)) for place in file.places]
    pieces = [*places, *(word for place in places for word in words(place))]
    by_id = [s for s in register.answering_to(*(p for p in pieces if len(p) > 3)) if s.listed]
    found = [s for piece in pieces for s in register.called(piece) if s.listed]
    for place in places:
        # A name that holds a month or a weekday must stand together, unlike in "Bo Kim - April".
        found += [s for s in register.listed_in(place) if dates.CALENDAR.isdisjoint(words(s.name))]
        found += [s for part in _FIELDS.split(place) for s in register.listed_in(part)]
    found = list(dict.fromkeys(found))
    if both := [student for student in by_id if student in found]:
        return both
    found = [s for s in found if not any(set(words(s.name)) < set(words(o.name)) for o in found)]
    numbers = [number for place in file.places for number in _BRIGHTSPACE.findall(place)]
    # One student's id beside another's name settles nothing.
    return by_id + ([s for s in found if any(map(s.answers_to, numbers))] or found)


def _only(found: list[Student], evidence: str) -> Student:
    if len(found) != 1:
        whom = _listed(found) if found else "nobody on the roster"
        raise DoubtError(f"{evidence} fits {whom}")
    return found[0]


def _listed(students: list[Student]) -> str:
    return " or ".join(student.title for student in students)
