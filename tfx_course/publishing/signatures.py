"""Constructors' real arguments, which Keras hides behind `__new__(*args, **kwargs)`."""

from typing import Any

from sphinx.application import Sphinx
from sphinx.util.inspect import signature, stringify_signature


def from_init(
    app: Sphinx, what: str, name: str, thing: Any, options: Any, shown: str | None, returns: Any
) -> tuple[str, None] | None:
    """The handler of autodoc-process-signature. None leaves a signature as it is."""
    if what != "class" or shown != "(*args, **kwargs)":
        return None
    real = signature(thing.__init__, bound_method=True)
    return stringify_signature(real, show_annotation=False), None
