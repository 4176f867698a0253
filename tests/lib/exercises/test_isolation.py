"""In a notebook, answers disturb neither each other nor the chapter."""

import pytest
from IPython.core.interactiveshell import InteractiveShell

from tfx_course.chapters import notebooks
from tfx_lib import exercises
from tfx_lib.exercises.isolation import Isolation

JOIN = "heads.swapaxes(1, 2).reshape(len(heads), heads.shape[2], -1)"


@pytest.fixture
def run(monkeypatch, capsys):
    """Run cells in a new notebook, and return what they print."""
    shell = InteractiveShell(user_ns={"check": exercises.check})
    monkeypatch.setattr(exercises, "_notebook", Isolation(shell))
    monkeypatch.setitem(exercises.SOLUTIONS, "join_heads", [])

    def cells(*sources):
        for source in sources:
            shell.run_cell(source).raise_error()
        return capsys.readouterr().out

    return cells


def test_the_chapter_gets_its_variable_back_however_often_the_answer_is_run(run):
    answers = [f"keys = {n}\nmine = [keys] * 3" for n in (1, 2)]
    printed = run("keys = 'chapter'", *answers, "print(1)", 'check("match_scores", mine)')
    assert "also uses keys" in printed
    assert run("print(keys, mine)") == "chapter [2, 2, 2]\n"


def test_a_helper_survives_the_chapter_and_other_answers(run):
    answer = f"def scores(heads):\n    return {JOIN}\n\ndef join(heads):\n    return scores(heads)"
    check = 'check("join_heads", join)'
    assert run(answer, check) == run(answer, check) == "✓ Passed.\n"
    assert run("scores = {}", check) == "✓ Passed.\n"


def test_a_helper_in_another_cell_can_be_mended(run):
    check = 'check("join_heads", join)'
    assert "✗" in run("def step(heads):\n    return heads", "join = lambda h: step(h)", check)
    assert run(f"def step(heads):\n    return {JOIN}", check) == "✓ Passed.\n"


def test_the_last_verdict_is_the_learners_and_the_solution_cannot_be_borrowed(run, monkeypatch):
    ours = f'def solution(heads):\n    return {JOIN}\n\ncheck("join_heads", solution, ours=True)'
    assert run(ours) == ""
    assert "the book's solution" in run('join = lambda h: solution(h)\ncheck("join_heads", join)')
    monkeypatch.setenv("TFX_LIB_STRICT", "0")  # as for a learner
    assert "solution fails" in run(ours.replace(JOIN, "heads"))


def test_an_error_shows_the_learners_line(run):
    printed = run(
        "def join(heads):\n    x = heads\n    return x.swap(1)", 'check("join_heads", join)'
    )
    assert "In join, line 3: return x.swap(1)" in printed


HELPED = f"def step(heads):\n    return {JOIN}\n\ndef join(heads):\n    return step(heads)"


@pytest.mark.parametrize(
    "between",
    [
        [f"scratch_{n} = {n}" for n in range(25)],
        ['check("match_scores", [1, 2, 3])'],
        ["other = [1, 2, 3]", 'check("match_scores", other)'],
        [HELPED] * 25,
    ],
    ids=["scratch cells", "a check of a value", "a check of a variable", "run again"],
)
def test_what_runs_between_an_answer_and_its_check_changes_nothing(run, between):
    printed = run("step = 'chapter'", HELPED, *between, 'check("join_heads", join)', "print(step)")
    assert "also uses step" in printed and printed.endswith("✓ Passed.\nchapter\n")


def test_two_answers_keep_their_helpers_whatever_the_order_of_their_checks(run):
    first = "def step(k):\n    return 100 * k\n\ndef lookup_queries(k, i):\n    return step(k[i])"
    second = "def step(): ...\n\nanswer_1_2 = [0.3, 0.2, 0.5]"
    checks = 'check("lookup_queries", lookup_queries)', 'check("shifted_scores", answer_1_2)'
    for order in (checks, checks[::-1]):
        assert run(first, second, *order) == "✓ Passed.\n" * 2


def test_an_answer_that_is_run_again_unchecked_does_not_break_a_later_one(run):
    first = "scale = 0\nanswer_1_2 = [0.3, 0.2, 0.5]"
    run("scale = 100", first, 'check("shifted_scores", answer_1_2)', first)
    later = "def lookup_queries(k, wanted):\n    return scale * k[wanted]"
    assert run(later, 'check("lookup_queries", lookup_queries)') == "✓ Passed.\n"


def test_checking_the_chapters_own_function_takes_no_variable_from_it(run):
    cells = notebooks.blank("01-query-key-value").cells
    lesson = next(cell.source for cell in cells if cell.source.startswith("def softmax"))
    run("import numpy as np", "scores, weights, candidates = np.ones(3), None, 'abc'")
    run(lesson)
    assert "also uses" not in run('check("safe_softmax", softmax)')


def test_a_pasted_solutions_last_line_does_not_blame_the_book(run):
    pasted = f'def join(heads):\n    return {JOIN}\n\ncheck("join_heads", solution, ours=True)'
    assert run("solution = [1, 2]", pasted, 'check("join_heads", join)') == "✓ Passed.\n"
