"""A learner's model, seen from outside. Its parameters are told apart by their shapes alone."""

from typing import Any, Self

import numpy as np
from keras import ops

from tfx_lib._support.types import EOS_ID, GO_ID, PAD_ID, Array, Ids

KINDS = ("encoder", "decoder", "cross")
# n_vocab and max_len are primes, so no other axis of a parameter can be taken for them.
SIZES = {"n_vocab": 53, "max_len": 41, "model_dim": 24, "n_head": 4, "n_layer": 2, "drop_rate": 0.0}
Weights = dict[str, list[Array]]


class Subject:
    """One instance of the learner's class, of the default `SIZES` but for those given."""

    def __init__(self, answer: Any, rng: np.random.Generator, **sizes: float) -> None:
        self.answer, self.rng = answer, rng
        self.sizes: dict[str, Any] = SIZES | sizes
        self.model: Any = None

    def built(self) -> Self:
        self.model = self.answer(**self.sizes)
        n = self.sizes["n_head"] if self.sizes["n_head"] <= 4 else 2  # any mask broadcasts
        self.call(self.ids(n, n), self.ids(n, n), training=False)
        return self

    def ids(self, batch: int, length: int) -> Ids:
        """Rows of ordinary tokens, all different within a row."""
        tokens = np.arange(EOS_ID + 1, self.sizes["n_vocab"], dtype=np.int32)
        return np.stack([self.rng.permutation(tokens)[:length] for _ in range(batch)])

    def call(self, source_ids: Ids, target_ids: Ids, **options: bool) -> Any:
        return self.model(tensors(source_ids, target_ids), **options)

    def look(self, source_ids: Ids, target_ids: Ids) -> tuple[Array, Weights]:
        """The logits, and the attention weights of each kind and layer."""
        logits, weights = self.call(source_ids, target_ids, return_weights=True)
        arrays = {kind: [np.asarray(w, float) for w in weights[kind]] for kind in KINDS}
        return np.asarray(logits, float), arrays

    def layers(self) -> list[Any]:
        return self.model._flatten_layers()  # Keras has no public walk through sublayers

    def parameters(self, role: str) -> list[Any]:
        return [p for p in self.model.trainable_weights if self._role(tuple(p.shape)) == role]

    def _role(self, shape: tuple[int, ...]) -> str:
        n_vocab, max_len, model_dim = (self.sizes[n] for n in ("n_vocab", "max_len", "model_dim"))
        if shape == (n_vocab, model_dim):
            return "tokens"
        if sum(n > 1 for n in shape) < 2 or np.prod(shape) <= model_dim:
            return "vectors"
        if n_vocab in shape:
            return "output"
        if any(max_len <= n <= max_len + 2 for n in shape):
            return "positions"
        return "feed_forward" if np.prod(shape) == 4 * model_dim**2 else "attention"

    def draw(self, **spreads: float) -> None:
        """Draw the parameters of these roles anew. A spread of 1 keeps a vector's size."""
        for role, spread in spreads.items():
            for p in self.parameters(role):
                p.assign(self.rng.normal(0, spread / self.sizes["model_dim"] ** 0.5, p.shape))

    def scrambled(self) -> Self:
        """With parameters under which every path shows, however the learner starts them."""
        self.draw(tokens=1, positions=2, attention=1, feed_forward=0.7, output=3)
        return self


def tensors(*ids: Ids) -> tuple[Any, ...]:
    return tuple(ops.convert_to_tensor(x, "int32") for x in ids)


def padded(ids: Ids, lengths: Any) -> Ids:
    """Each row cut to its length, with padding after it."""
    return np.where(np.arange(ids.shape[1]) < np.array(lengths)[:, None], ids, PAD_ID)


def as_targets(labels: Ids, lengths: Any) -> Ids:
    """Each row after a <GO>, and cut to its length with an <EOS> last."""
    labels = padded(labels, lengths)
    labels[np.arange(len(labels)), np.array(lengths) - 1] = EOS_ID
    return np.pad(labels, ((0, 0), (1, 0)), constant_values=GO_ID).astype(np.int32)


def moved(before: Any, after: Any) -> bool:
    """Whether two results differ by far more than rounding."""
    before, after = np.asarray(before, float), np.asarray(after, float)
    return not abs(after - before).max() <= 5e-3 * abs(before).max()


def scores_of(weights: Array) -> Array:
    """The scores that gave these weights, less the mean of each row, which a softmax forgets."""
    scores = np.log(np.maximum(weights, 1e-30))
    return scores - scores.mean(axis=-1, keepdims=True)
