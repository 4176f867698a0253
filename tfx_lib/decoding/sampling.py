"""Drawing tokens at random from a model's logits."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tfx_lib._support.types import Ids, Tensor
from tfx_lib.decoding.unfinished import Drafts, Rows, follow, start_drafts
from tfx_lib.transformer import Transformer

Floats = NDArray[np.float64]


def sample(
    model: Transformer,
    source_ids: Ids,
    *,
    seed: int,
    temperature: float = 1.0,
    top_k: int | None = None,
    top_p: float = 1.0,
    max_len: ArrayLike | None = None,
    use_cache: bool = True,
    batch_size: int = 2048,
) -> Ids:
    """Generate each target by drawing every token at random, as `sample_next` does.

    Returns ids like `greedy_decode`. A row's draws depend only on `seed` and on the row's number,
    so repeat a source to get several targets for it.
    """
    luck = np.random.default_rng(seed).random((len(source_ids), model.max_len))

    def choose(logits: Tensor, drafts: Drafts) -> Rows:
        chances = probabilities(logits, temperature, top_k, top_p)
        return draw(chances, luck[drafts.first + drafts.owner, drafts.length])

    return follow(start_drafts(model, source_ids, max_len, use_cache, batch_size), choose)


def sample_next(
    logits: Tensor,
    rng: np.random.Generator,
    *,
    temperature: float = 1.0,
    top_k: int | None = None,
    top_p: float = 1.0,
) -> NDArray[np.intp]:
    """Draw one id for each row of `logits` (..., n_vocab).

    The logits are divided by `temperature`; 0 takes the likeliest token. Only the `top_k`
    likeliest tokens stay, and of those the fewest that hold a share `top_p` of their probability.
    """
    chances = probabilities(logits, temperature, top_k, top_p)
    return draw(chances, rng.random(chances.shape[:-1]))


def probabilities(logits: Tensor, temperature: float, top_k: int | None, top_p: float) -> Floats:
    """Each token's chance of being drawn. Of two equal tokens, a cut keeps the lower id."""
    if not 0 <= temperature < np.inf:
        raise ValueError(f"temperature must be 0 or more, and finite, not {temperature}")
    if top_k is not None and (not isinstance(top_k, int | np.integer) or top_k < 1):
        raise ValueError(f"top_k must be a whole number, 1 or more, or None, not {top_k!r}")
    if not 0 < top_p <= 1:
        raise ValueError(f"top_p must be above 0 and at most 1, not {top_p}")
    if temperature == 0:
        temperature, top_k = 1.0, 1
    logits = np.asarray(logits, dtype=np.float64)
    largest = logits.max(axis=-1, keepdims=True)
    if not np.isfinite(largest).all():
        raise ValueError("a row of logits holds NaN or +inf, or nothing but -inf")
    chances = np.exp((logits - largest) / temperature)
    if top_k is not None or top_p < 1:
        if top_k == 1:  # sorting a large vocabulary takes a tenth of a step
            order = logits.argmax(axis=-1, keepdims=True)
        else:
            order = np.argsort(-logits, axis=-1, stable=True)[..., :top_k]
        top = np.take_along_axis(chances, order, axis=-1)
        before = top.cumsum(axis=-1) - top
        chances = np.zeros_like(chances)
        np.put_along_axis(chances, order, top * (before < top_p * top.sum(-1, keepdims=True)), -1)
    return chances / chances.sum(axis=-1, keepdims=True)


def draw(chances: Floats, luck: Floats) -> NDArray[np.intp]:
    """Lay each row's chances end to end from 0 to 1, and take the token on which `luck` falls."""
    ends = chances.cumsum(axis=-1)
    return (ends <= luck[..., None] * ends[..., -1:]).sum(axis=-1)
