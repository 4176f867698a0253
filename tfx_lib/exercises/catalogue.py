"""Finding the book's exercises by name. This is the one way from tfx_lib to tfx_course."""

import functools
from pathlib import Path

from tfx_lib.exercises.exercise import Exercise


@functools.cache
def everything() -> dict[str, Exercise]:
    """Every exercise of the book, by name."""
    from tfx_course import lessons

    found: dict[str, Exercise] = {}
    for exercise in lessons.exercises():
        if found.setdefault(exercise.name, exercise) is not exercise:
            raise ValueError(f"two exercises are named {exercise.name!r}")
    return found


def blank_paths() -> list[Path]:
    """The chapters as their author left them, which hold the exercises' stubs."""
    from tfx_course import lessons

    return lessons.blank_paths()


def find(exercise: str | Exercise) -> Exercise:
    """The exercise of that name, or the exercise itself."""
    if isinstance(exercise, Exercise):
        return exercise
    if exercise not in everything():
        raise ValueError(f"the book has no exercise named {exercise!r}")
    return everything()[exercise]
