import keras
import numpy as np

from tfx_lib import Transformer, Translator
from tfx_lib.text.tokens import Vocabulary

MARKUP = ["</script>", "<b>x</b>", "<!--", "'\"&amp;", "{key}", "注意"]


def untrained(symbols="abc", max_len=6, **settings):
    """A small translator with every parameter random, biases and norms included."""
    keras.utils.set_random_seed(0)
    vocabulary = Vocabulary(symbols)
    model = Transformer(
        len(vocabulary), max_len, **{"model_dim": 9, "n_head": 3, "n_layer": 2} | settings
    )
    random = np.random.default_rng(0)
    model.set_weights([w + random.normal(0, 0.1, w.shape) for w in model.get_weights()])
    return rounded(Translator(model, vocabulary))


def rounded(translator):
    """`translator` with its parameters rounded to 16 bits, as the page holds them."""
    for variable in translator.weights:
        values = variable.numpy().astype(float)
        step = np.abs(values).max() / 32767
        variable.assign(np.rint(values / step) * step)
    return translator


def shown_matrix(frame):
    """The weights as the page prints them."""
    script = "rows => rows.map(row => [...row.querySelectorAll('td')].map(td => td.textContent))"
    return np.array(frame.eval_on_selector_all(".matrix tbody tr", script), dtype=float)


def assert_printed(shown, exact):
    """`shown` is `exact`, printed with two decimals."""
    np.testing.assert_allclose(shown, np.asarray(exact), atol=0.0052, strict=False)
