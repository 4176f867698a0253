"""The dates and times in the name of a file or a folder, which are not a student's name or id."""

import re

from tfx_course.classroom.identity.names import words

# In English, French, Spanish, Portuguese, Italian, German and Dutch, with the terms of a year.
_MONTHS = """
    jan january janv janvier ene enero janeiro gennaio januar januari
    feb february févr février febrero fev fevereiro febbraio februar februari
    mar march mars marzo março märz mrt maart
    apr april avr avril abr abril aprile
    may mai mayo maio mag maggio mei
    jun june juin junio junho giu giugno juni
    jul july juil juillet julio julho lug luglio juli
    aug august août ago agosto augustus
    sep sept september septembre septiembre set setembro settembre
    oct october octobre octubre out outubro ott ottobre okt oktober
    nov november novembre noviembre novembro
    dec december déc décembre dic diciembre dez dezembro dicembre dezember
    spring summer autumn fall winter
"""
_WEEKDAYS = "mon monday tue tues tuesday wed wednesday thu thur thurs thursday fri friday sat "
_WEEKDAYS += "saturday sun sunday"
CALENDAR = frozenset(words(f"{_MONTHS} {_WEEKDAYS}"))


def _one_of(names: str) -> str:
    return rf"(?<![^\W\d_])(?:{'|'.join(names.split())})(?![^\W\d_])"


_GAP = r"(?:[\s,._]{0,3}|-|[ _](?:de|of)[ _])"  # never " - ", which parts a name from a date
_MONTH, _YEAR = _one_of(_MONTHS), r"(?<!\d)(?:19|20)\d\d(?!\d)"
_DAY = r"(?<!\d)(?:[12]\d|3[01]|0?[1-9])(?:st|nd|rd|th|er)?(?!\d)"
_WEEKDAY = rf"(?:{_one_of(_WEEKDAYS)}{_GAP})?"
_CLOCK = r"(?<!\d)(?:2[0-3]|[01]?\d)(?:[-:._h]?[0-5]\d){1,2}(?!\d)"
_NOON = r"[\s_]?[ap]\.?m(?![^\W\d_])"
_TIME = rf"(?:(?:[\s,_T-]{{1,3}}|[ _]at[ _]){_CLOCK}(?:{_NOON})?)?"
# The surest come first, so that "Kim April 2 May 2025" keeps its April.
_DATES = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"{_YEAR}[-._ 年]\d\d?[-._ 月]\d\d?(?!\d)日?{_TIME}",
        rf"(?<!\d)\d\d?[-._]\d\d?[-._]{_YEAR}{_TIME}",
        rf"{_WEEKDAY}{_MONTH}{_GAP}{_DAY}{_GAP}(?:{_CLOCK}{_GAP})?{_YEAR}{_TIME}",
        rf"{_WEEKDAY}{_DAY}{_GAP}{_MONTH}{_GAP}{_YEAR}{_TIME}",
        rf"{_YEAR}{_GAP}{_MONTH}{_GAP}{_DAY}{_TIME}",
        rf"(?:{_CLOCK}|(?<!\d)\d\d?){_NOON}",
        rf"{_WEEKDAY}{_MONTH}{_GAP}(?:{_DAY}{_TIME}|{_YEAR})",
        rf"{_WEEKDAY}{_DAY}{_GAP}{_MONTH}{_TIME}",
    )
]


def without(name: str) -> str:
    """The name with " - " in place of each date and time. A month with no number stays."""
    for date in _DATES:
        name = date.sub(" - ", name)
    return name
