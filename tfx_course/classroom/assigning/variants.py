"""Dealing out seeds, so that the students' answers by hand differ as far as they can."""

import copy
import random
from collections.abc import Mapping
from typing import Any

from tfx_course.classroom.assignment import Task
from tfx_lib._support.progress import Report
from tfx_lib.classroom.hidden import exercise_of
from tfx_lib.exercises import Exercise
from tfx_lib.exercises.exercise import draw, same

PATIENCE = 200  # draws in a row with no new answer, after which an exercise has no more


def deal(tasks: list[Task], count: int, seed: int, report: Report) -> list[dict[str, int]]:
    """For each of `count` students, a seed for each of these exercises by hand."""
    rng = random.Random(seed)
    pools = {task.number: _different(task, count, rng) for task in tasks}
    hands: list[dict[str, int]] = [{} for _ in range(count)]
    for number, pool in pools.items():
        # Those whose answers agree so far stand together, and so get different ones now.
        queue = sorted(rng.sample(hands, count), key=lambda hand: list(hand.values()))
        for i, hand in enumerate(queue):
            hand[number] = pool[i % len(pool)]
    if count > 1:
        _say_what_is_shared(pools, hands, report)
    return hands


def _different(task: Task, count: int, rng: random.Random) -> list[int]:
    """Up to `count` seeds, such that nothing passes for two of them, nor the book's own answer."""
    exercise = exercise_of(task.name, task.definition)
    answers = [_answer(exercise, 0)] if task.definition is None else []
    seeds: list[int] = []
    seen, misses = set(), 0
    while len(seeds) < count and misses < PATIENCE:
        seed = rng.randrange(1, 2**32)
        answer, misses = _answer(exercise, seed), misses + 1
        if repr(answer) in seen:
            continue
        seen.add(repr(answer))
        if not any(same(answer, other, 2 * exercise.tolerance) for other in answers):
            answers.append(answer)
            seeds.append(seed)
            misses = 0
    return seeds or [seed]


def share_an_answer(exercise: Exercise, seed: int, other_seed: int) -> bool:
    """Whether one answer could pass under both seeds."""
    return same(_answer(exercise, seed), _answer(exercise, other_seed), 2 * exercise.tolerance)


def _answer(exercise: Exercise, seed: int) -> Any:
    inputs = draw(exercise, seed, 1)[0]
    answer = exercise.expected(**copy.deepcopy(inputs))
    return exercise.canonical(answer, **inputs) if exercise.canonical else answer


def _say_what_is_shared(
    pools: Mapping[str, list[int]], hands: list[dict[str, int]], report: Report
) -> None:
    if not pools:
        report(
            "Every student has the same answers: only exercises by hand and quick questions vary."
        )
        return
    if few := [f"{n} has {len(pool)}" for n, pool in pools.items() if len(pool) < len(hands)]:
        report(
            f"For {len(hands)} students there are too few different answers, so some share one: "
            f"{', '.join(few)}."
        )
    if (distinct := len({tuple(hand.values()) for hand in hands})) < len(hands):
        report(
            f"Only {distinct} of the {len(hands)} variants differ, so some students share all "
            "their answers. Add an exercise by hand."
        )
