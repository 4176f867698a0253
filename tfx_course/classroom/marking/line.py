"""The line between a notebook's process and its examiner. Only plain data crosses it, as JSON."""

import base64
import json
from collections.abc import Callable, Mapping, Sequence
from multiprocessing.connection import Connection
from typing import Any

import numpy as np

from tfx_lib.editions import _

MAX_BYTES = 50 * 10**6
_COLLECTIONS = {kind.__name__: kind for kind in (tuple, list, set, frozenset)}


class Broken(BaseException):
    """The other side has gone, or sent nonsense. No check may take this for a wrong result."""


class Line:
    """Each side can ask the other, and serves the other's requests while it waits."""

    def __init__(self, pipe: Connection, handlers: Mapping[str, Callable[..., Any]]) -> None:
        self.pipe, self.handlers = pipe, handlers

    def ask(self, *request: Any) -> Any:
        self._send(request)
        return self.serve()

    def serve(self) -> Any:
        """Answer requests until a reply comes."""
        while True:
            try:
                kind, *details = json.loads(self.pipe.recv_bytes(MAX_BYTES))
                if kind == "reply":
                    return details[0]
                self._send(("reply", self.handlers[kind](*details)))
            except Exception as error:
                raise Broken from error

    def _send(self, message: Sequence[Any]) -> None:
        try:
            self.pipe.send_bytes(json.dumps(message).encode())
        except OSError as error:
            raise Broken from error


def pack(value: Any, lent: list[Callable[..., Any]] | None = None) -> Any:
    """`value` as JSON can hold it. A function joins `lent`. Another object leaves its type."""
    if isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "biufcU":
        if value.nbytes > MAX_BYTES // 2:
            raise ValueError(_("the result has over {1} MB", MAX_BYTES // 2 // 10**6))
        kind = "array" if isinstance(value, np.ndarray) else "scalar"
        return [kind, value.dtype.str, value.shape, base64.b64encode(value.tobytes()).decode()]
    if value is None or isinstance(value, int | float | str):
        return value
    if value is Ellipsis:
        return ["..."]
    if isinstance(value, Mapping):
        return ["dict", *([pack(k), pack(v, lent)] for k, v in value.items())]
    if isinstance(value, Sequence | set | frozenset):
        kind = next((n for n, kind in _COLLECTIONS.items() if isinstance(value, kind)), "list")
        return [kind, *(pack(part, lent) for part in value)]
    if callable(value) and lent is not None:
        lent.append(value)
        return ["function", len(lent) - 1]
    if isinstance(value, np.ndarray):  # of objects
        return pack(value.tolist())
    if hasattr(type(value), "__array__") and not isinstance(value, np.generic):  # a tensor
        return pack(np.asarray(value))
    if hasattr(type(value), "__float__"):  # a fraction, say
        return float(value)
    return ["object", type(value).__name__]


def unpack(packed: Any, borrow: Callable[[int], Any] | None = None) -> Any:
    """What `pack` was given. `borrow` makes a function of its place among those that were lent."""
    match packed:
        case ["array" | "scalar" as kind, str(dtype), shape, str(data)]:
            array = np.frombuffer(base64.b64decode(data), dtype).reshape(shape).copy()
            return array if kind == "array" else array[()]
        case ["..."]:
            return ...
        case ["dict", *pairs]:
            return {unpack(k): unpack(v, borrow) for k, v in pairs}
        case [str(kind), *parts] if kind in _COLLECTIONS:
            return _COLLECTIONS[kind](unpack(part, borrow) for part in parts)
        case ["function", int(place)] if borrow:
            return borrow(place)
        case ["object", str(name)]:
            return type(name[:100], (), {})()
        case list() | dict():
            raise ValueError("not a packed value")
    return packed


def is_plain(value: Any) -> bool:
    """Whether `value` crosses the line as it is. A function counts, since it can be called back."""
    if isinstance(value, dict):
        return all(map(is_plain, [*value, *value.values()]))
    if type(value) in _COLLECTIONS.values():
        return all(map(is_plain, value))
    if isinstance(value, np.ndarray | np.generic):
        return value.dtype.kind in "biufcU"
    is_function = callable(value) and not hasattr(value, "weights")  # a Keras layer is more
    return value is None or isinstance(value, int | float | str) or is_function
