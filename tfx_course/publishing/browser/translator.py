"""The trained date translator in NumPy, made of the capstone's nine functions."""

import base64
from collections.abc import Callable
from typing import Any

import numpy as np

from tfx_lib._support.types import PAD_ID, Array
from tfx_lib.editions import _
from tfx_lib.text import dates
from tfx_lib.text.tokens import encode_pairs

Parts = dict[str, Callable[..., Any]]

_NAMES = "attention split-heads join-heads layer-norm loss masks sinusoids shift generate"
PARTS = [f"capstone-{name}" for name in _NAMES.split()]
N_DATES = 100  # enough for a missing scale, which spoils a few dates in a hundred, to show
N_PADDING = 4  # all dates are equally long, and without padding its mask would have nothing to do


def compare(packed: Any, date: str, yours: Parts, ours: Parts) -> dict[str, Any]:
    """What the model of viz/parameters.py makes of `date` and of other held-out dates."""
    try:
        source = dates.normalise(date)
    except ValueError:
        return {"error": _("type a date from 1975 to 2034 with the year first, such as 98-02-26.")}
    year, month, day = source.split("-")
    century = 19 if int(year) >= dates.FIRST_YEAR % 100 else 20
    pairs = [(source, f"{day}/{dates.MONTHS[int(month) - 1]}/{century}{year}")]
    pairs += dates.split().held_out[:N_DATES]
    model = _unpack(packed)
    with np.errstate(all="ignore"):
        return {"yours": _run(model, yours, pairs), "ours": _run(model, ours, pairs), "of": N_DATES}


def _run(model: Any, parts: Parts, pairs: list[tuple[str, str]]) -> dict[str, Any]:
    predict = _Transformer(model, parts).predict
    source_ids, target_ids = encode_pairs(pairs, dates.VOCABULARY)
    source_ids = np.pad(source_ids, ((0, 0), (0, N_PADDING)), constant_values=PAD_ID)
    written = parts["capstone-generate"](predict, source_ids, target_ids.shape[1])
    texts = [dates.VOCABULARY.decode(row) for row in np.asarray(written)]
    inputs, labels = parts["capstone-shift"](target_ids)
    wrong = [i for i, (_source, target) in enumerate(pairs) if texts[i] != target]
    loss = float(parts["capstone-loss"](labels, predict(source_ids, inputs)))
    return {
        "text": texts[0],
        "isRight": 0 not in wrong,
        "right": N_DATES - sum(i > 0 for i in wrong),
        "loss": f"{loss:.4f}",
        "mistakes": [f"{pairs[i][0]} → {texts[i]}" for i in wrong if i > 0][:3],
    }


class _Transformer:
    def __init__(self, model: Any, parts: Parts) -> None:
        self.model = model
        self.part = lambda name, *arguments: parts[f"capstone-{name}"](*arguments)

    def norm(self, norm: Any, x: Array) -> Array:
        return self.part("layer-norm", x) * norm["gamma"] + norm["beta"]

    def embed(self, ids: Array) -> Array:
        x = self.model["tokens"][ids] * self.model["scale"]
        return x + self.part("sinusoids", *self.model["positions"].shape)[: ids.shape[1]]

    def attend(self, layer: Any, x: Array, mask: Array, context: Array | None = None) -> Array:
        x = self.norm(layer["norm"], x)
        read = {"wq": x, "wk": x if context is None else context}
        q, k, v = (
            self.part("split-heads", _dense(layer[w], read.get(w, read["wk"])), layer["nHead"])
            for w in ("wq", "wk", "wv")
        )
        return _dense(layer["wo"], self.part("join-heads", self.part("attention", q, k, v, mask)))

    def feed_forward(self, layer: Any, x: Array) -> Array:
        wide = _dense(layer["widen"], self.norm(layer["norm"], x))
        return _dense(layer["narrow"], np.maximum(wide, 0))

    def predict(self, source_ids: Any, target_ids: Any) -> Array:
        source_ids, target_ids = np.asarray(source_ids, int), np.asarray(target_ids, int)
        source_mask, target_mask = self.part("masks", source_ids, target_ids)
        x = self.embed(source_ids)
        for layer in self.model["encoder"]:
            x = x + self.attend(layer["self"], x, source_mask)
            x = x + self.feed_forward(layer["ffn"], x)
        context = self.norm(self.model["encoderNorm"], x)
        x = self.embed(target_ids)
        for layer in self.model["decoder"]:
            x = x + self.attend(layer["self"], x, target_mask)
            x = x + self.attend(layer["cross"], x, source_mask, context)
            x = x + self.feed_forward(layer["ffn"], x)
        return _dense(self.model["toLogits"], self.norm(self.model["decoderNorm"], x))


def _dense(layer: Any, x: Array) -> Array:
    return x @ layer["rows"].T + layer["bias"]


def _unpack(part: Any) -> Any:
    if isinstance(part, list):
        return [_unpack(item) for item in part]
    if not isinstance(part, dict):
        return part
    if "int16" not in part:
        return {name: _unpack(item) for name, item in part.items()}
    whole = np.frombuffer(base64.b64decode(part["int16"]), "<i2").reshape(part["shape"])
    return (whole * part["step"]).astype(np.float32)
