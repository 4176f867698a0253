import itertools

import numpy as np
import pytest

from tfx_lib.training import (
    batches_by_length,
    shuffled_batches,
)


def test_a_pass_holds_each_pair_once_with_little_padding():
    lengths = np.random.default_rng(0).integers(3, 20, 2000)
    sources = [[i + 1] * n for i, n in enumerate(lengths)]
    targets = [[i + 1] * (n + i % 3) for i, n in enumerate(lengths)]
    seen, cells, padding = [], 0, 0
    for source, target in batches_by_length(sources, targets, 400):
        assert source.size + target.size <= 400 and (source[:, 0] == target[:, 0]).all()
        seen += source[:, 0].tolist()
        cells += source.size + target.size
        padding += (source == 0).sum() + (target == 0).sum()
        if len(seen) >= 2000:
            break
    assert sorted(seen) == list(range(1, 2001)) and padding < 0.1 * cells


def test_a_pass_shows_each_pair_once():
    ids = np.arange(12)[:, None]
    sources, targets = zip(*itertools.islice(shuffled_batches(ids, -ids, 4), 3), strict=True)
    assert sorted(np.ravel(sources)) == list(range(12)) != list(np.ravel(sources))
    np.testing.assert_array_equal(sources, np.negative(targets))
    with pytest.raises(ValueError, match="batches of 64 from 12 pairs"):
        next(shuffled_batches(ids, ids))
