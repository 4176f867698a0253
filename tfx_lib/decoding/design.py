"""What a model's graph depends on, so that it is traced again when a part has been swapped."""

from collections.abc import Iterator
from typing import Any

import keras
import numpy as np


class Fingerprint(tuple[object, ...]):
    """Equal to an earlier one until a part of the model is swapped or a setting changed."""

    held: object  # the parts, so that the id of none is used again

    def __new__(cls, model: keras.Layer) -> "Fingerprint":
        self = super().__new__(cls, (design_of(model), *map(id, model.variables)))
        self.held = [part for path, part in parts_of(model) if path], model.variables
        return self


def design_of(layer: keras.Layer) -> tuple[object, ...]:
    """All that a layer's graph depends on, but for the values of its parameters."""
    number = {id(variable): i for i, variable in enumerate(layer.variables)}

    def describe(part: Any) -> object:
        if isinstance(part, keras.Layer):
            variables = ((number.get(id(v), id(v)), v.shape, v.dtype) for v in part.variables)
            return type(part), part.dtype_policy.name, *variables
        if isinstance(part, keras.Variable):
            return number.get(id(part), id(part))
        if isinstance(part, np.ndarray):  # a graph holds it as a constant
            return part.tobytes()
        return part if isinstance(part, int | float | str) else id(part)

    return tuple((name, describe(part)) for name, part in parts_of(layer))


def parts_of(part: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    """A layer and everything that it holds, by name, but for Keras's bookkeeping."""
    if isinstance(part, list | tuple | dict):
        for i, item in part.items() if isinstance(part, dict) else enumerate(part):
            yield from parts_of(item, f"{path}.{i}")
    elif not isinstance(part, keras.Initializer | keras.InputSpec):
        yield path, part
    if isinstance(part, keras.Layer):
        swappable = {name: getattr(type(part), name, None) for name in ("call", "attend", "rotate")}
        for name, held in (vars(type(part)) | swappable | vars(part)).items():
            if not name.startswith("_") and name not in ("name", "build"):
                yield from parts_of(held, f"{path}.{name}")
