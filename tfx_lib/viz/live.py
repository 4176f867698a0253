"""The live translator: a trained model that runs in the reader's browser."""

from typing import Any

import numpy as np

from tfx_lib._support.types import GO_ID
from tfx_lib.decoding import greedy_decode
from tfx_lib.text import dates
from tfx_lib.text.tokens import Vocabulary, pad
from tfx_lib.translation.translator import Translator
from tfx_lib.viz.pages import describe, message, show_viewer
from tfx_lib.viz.parameters import pack_model
from tfx_lib.viz.stills import still

DATES = ("98-02-26", "04-11-09", "75-01-01", "2032-2-29")


def live_translator(translator: Translator, text: str | None = None) -> None:
    """Show `translator` running in the page, with no kernel behind it, starting on `text`.

    The reader types a text, steps through the decoding, and looks at or silences any head.
    The model must be made of tfx_lib's own layers, with up to 2 million parameters and a max_len
    of up to 128. Each parameter adds under 3 bytes to the notebook.
    """
    show_viewer(viewer_of(translator, text))


def viewer_of(translator: Translator, text: str | None) -> dict[str, Any]:
    if not isinstance(translator, Translator):
        raise TypeError(
            f"this takes a Translator, not a {type(translator).__name__}; "
            "a model becomes one with Translator(model, vocabulary)"
        )
    model, vocabulary = translator.model, translator.vocabulary
    if type(vocabulary) is not Vocabulary:
        raise ValueError(
            "a page cannot split text into subwords, so it cannot run a model that was trained on "
            "a file; it runs the date translator, and others with a plain Vocabulary"
        )
    packed, tokens = pack_model(model), vocabulary.tokens
    examples = list(DATES) if translator.task == "dates" else vocabulary.symbols[:1]
    if text is not None:
        examples[0] = text

    source_ids = pad([translator.read(examples[0])])
    written = greedy_decode(model, source_ids)[0]
    _, weights = model((source_ids, pad([[GO_ID, *written[:-1]]])), return_weights=True)
    cross = np.asarray(weights["cross"])[:, 0]  # (layer, head, query, key)
    # Open on the head whose gaze moves most from step to step.
    movement = cross.var(axis=2).sum(axis=2)
    layer, head = map(int, np.unravel_index(movement.argmax(), movement.shape))

    source, answer = [tokens[i] for i in source_ids[0]], vocabulary.decode(written)
    place = {"layer": layer + 1, "head": head + 1}
    title = message("translator", "stillTitle", source="".join(source), answer=answer, **place)
    calendar = {"firstYear": dates.FIRST_YEAR, "lastYear": dates.LAST_YEAR, "months": dates.MONTHS}
    data = {
        "model": packed,
        "count": f"{model.count_params():,}",
        "tokens": tokens,
        "dates": calendar if translator.task == "dates" else None,
        "examples": examples,
        "layer": layer,
        "head": head,
    }
    rows, note = [tokens[i] for i in written], message("translator", "still")
    return describe("translator", data, still(cross[layer, head], rows, source, title, note))
