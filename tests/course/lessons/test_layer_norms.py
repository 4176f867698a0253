"""Chapter 4 and the capstone ask for the same layer norm."""

import pytest

from tests.course.lessons.answers.ch04_residuals_and_feed_forward import epsilon_outside
from tfx_lib.exercises import catalogue
from tfx_lib.exercises.judging import judge


@pytest.mark.parametrize("name", ["normalise_tokens", "capstone-layer-norm"])
@pytest.mark.parametrize("seed", range(3))
def test_epsilon_outside_the_root_is_refused_by_name(name, seed):
    message = judge(catalogue.find(name), epsilon_outside, seed).message
    assert message == "Not yet: ε belongs under the root, added to the variance."
