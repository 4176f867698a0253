"""A conclusion or a solution that fails stops the course's tests, and never a learner's Run All."""

import numpy as np
import pytest

from tfx_course.classroom.marking.verdicts import speaking
from tfx_lib.exercises import Exercise, check, expect
from tfx_lib.exercises.claims import STRICT_VARIABLE

DOUBLE = Exercise(name="double", inputs=lambda rng: {"x": rng.random(3)}, expected=lambda x: 2 * x)


@pytest.fixture(autouse=True)
def on_a_learners_machine(monkeypatch):
    monkeypatch.delenv(STRICT_VARIABLE, raising=False)
    monkeypatch.delenv("CI", raising=False)


@pytest.mark.parametrize("strict", ["0", "1"])
def test_a_claim_that_holds_prints_nothing(strict, monkeypatch, capsys):
    monkeypatch.setenv(STRICT_VARIABLE, strict)
    expect(np.float32(0.1) < 1, "the loss falls")
    assert capsys.readouterr() == ("", "")


@pytest.mark.parametrize("variables", [{}, {"CI": "false"}, {"CI": "true", STRICT_VARIABLE: "0"}])
def test_a_claim_that_does_not_hold_says_so(variables, monkeypatch, capsys):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    expect(np.float32("nan") < 1, "the loss falls")
    said = "The text expects that the loss falls. That does not hold in this run.\n"
    assert capsys.readouterr() == (said, "")


def test_it_says_so_in_the_language_of_the_notebook(capsys):
    with speaking("zh"):
        expect(False, "the loss falls")
    assert "不成立：the loss falls" in capsys.readouterr().out


@pytest.mark.parametrize("variable", ["CI", STRICT_VARIABLE])
def test_under_test_it_raises(variable, monkeypatch):
    monkeypatch.setenv(variable, "true")
    with pytest.raises(AssertionError, match="the text expects that the loss falls"):
        expect(False, "the loss falls")


def test_a_solution_that_fails_raises_only_under_test(monkeypatch, capsys):
    check(DOUBLE, lambda x: 3 * x, ours=True)
    assert "The book's own solution fails" in capsys.readouterr().out
    monkeypatch.setenv(STRICT_VARIABLE, "1")
    with pytest.raises(AssertionError, match="solution of double fails"):
        check(DOUBLE, lambda x: 3 * x, ours=True)
