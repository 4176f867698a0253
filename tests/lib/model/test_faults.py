"""Put each fault that Transformer code is known for into tfx_lib, and see its test fail."""

import inspect
import textwrap
from functools import partial

import pytest

from tests.course.cli import test_pair_files as cli
from tests.lib.decoding import test_decoding as dec
from tests.lib.model import test_attention as att
from tests.lib.model import test_layers as lay
from tests.lib.model import test_transformer as mod
from tests.lib.training import test_losses as los
from tests.lib.training import test_trainer as tra
from tfx_course.cli import models
from tfx_lib import MultiHead, PositionEmbedding, Transformer, attention, layers, masks, training
from tfx_lib.decoding import exact_match

CROSS = "cross_mask=padding_mask(source_ids)"

# name: (function, its text, the faulty text, the test that must notice)
FAULTS = {
    "mask polarity": (masks.padding_mask, "not_equal", "equal", att.test_padding_gets_no_weight),
    "scaled by the model's width": (
        MultiHead.call,
        "attend(q,",
        "attend(q / self.n_head**0.5,",
        partial(att.test_multi_head_equals_keras, 3, 4, False),
    ),
    "softmax over queries": (attention.softmax, "axis=-1", "axis=-2", att.test_rows_sum_to_one),
    "heads split with no transpose": (
        MultiHead.split_heads,
        "ops.transpose(x, (0, 2, 1, 3))",
        "ops.reshape(x, (-1, self.n_head, x.shape[1], self.depth))",
        partial(att.test_multi_head_equals_keras, 3, 4, False),
    ),
    "target's mask in cross-attention": (
        Transformer.decode,
        CROSS,
        "cross_mask=padding_mask(target_ids)",
        partial(mod.test_cross_attention_sees_the_whole_source_but_its_padding, 5),
    ),
    "look-ahead mask in cross-attention": (
        Transformer.decode,
        CROSS,
        CROSS + " & ops.tri(target_ids.shape[1], source_ids.shape[1], dtype='bool')",
        partial(mod.test_cross_attention_sees_the_whole_source_but_its_padding, 7),
    ),
    "padding masked on the query axis": (
        Transformer.encode,
        "padding_mask(source_ids)",
        "ops.swapaxes(padding_mask(source_ids), 1, 2)",
        mod.check_padding,
    ),
    "batch broadcast onto heads": (
        attention.mask_for_heads,
        "mask, axis=1",
        "mask, axis=0",
        partial(att.test_multi_head_equals_keras, 4, 4, True),
    ),
    "every key masked": (
        attention.scaled_dot_product_attention,
        " * ops.cast(mask, weights.dtype)",
        "",
        partial(att.test_a_row_with_no_key_gives_zeros, "float32"),
    ),
    "no look-ahead mask": (masks.look_ahead_mask, "<=", "<= 99 +", mod.check_causality),
    "target not shifted": (
        training.Trainer._gradient,
        "target_ids[:, 1:]",
        "target_ids[:, :-1]",
        tra.test_the_trainer_is_keras_adam_on_the_shifted_target,
    ),
    "normalising across time": (
        layers.Residual.read,
        "self.norm(x)",
        "(x - ops.mean(x, 1, keepdims=True)) / ops.std(x, 1, keepdims=True)",
        mod.check_causality,
    ),
    "loss counts padding": (
        training.smoothed_loss,
        "PAD_ID",
        "-1",
        los.test_the_loss_ignores_padding,
    ),
    "accuracy counts padding": (
        exact_match,
        "matches(generated_ids, target_ids[:, 1:])",
        "np.equal(generated_ids[:, :4], target_ids[:, 1:5])",
        dec.test_exact_match_ignores_padding,
    ),
    "teacher-forced score": (
        models._score,
        "outputs, refused = _translations(translator, sources, beam)",
        "from tfx_lib.text.tokens import encode_pairs; words, refused = translator.vocabulary, {}; "
        "ids = translator(encode_pairs(pairs, words)).numpy().argmax(-1); "
        "outputs = [*map(words.decode, ids)]",
        cli.test_scores_come_from_generating,
    ),
    "sinusoids at an odd width": (
        layers.sinusoids,
        "arange(model_dim,",
        "arange(model_dim // 2 * 2,",
        partial(lay.test_sinusoids_follow_the_formula, 33),
    ),
    "sinusoids concatenated": (
        layers.sinusoids,
        "ops.where(ops.equal(column % 2, 0), ops.sin(angle), ops.cos(angle))",
        "ops.concatenate([ops.sin(angle[:, ::2]), ops.cos(angle[:, 1::2])], 1)",
        partial(lay.test_sinusoids_follow_the_formula, 32),
    ),
    "tiny embeddings": (
        PositionEmbedding.call,
        "x * self.scale",
        "x",
        lay.test_tokens_are_as_loud_as_positions,
    ),
    "post-norm said, pre-norm done": (
        layers.Residual.add,
        "x if self.pre_norm else self.norm(x)",
        "x",
        partial(lay.test_norm_stands_where_the_argument_says, False),
    ),
    "dropout at inference": (
        layers.Residual.add,
        "training=training",
        "training=True",
        mod.test_dropout_acts_in_training_only,
    ),
    "mask dropped with a warning": (
        PositionEmbedding.call,
        "return x",
        "import keras; return keras.layers.Reshape(x.shape[1:])(keras.layers.Masking()(x)); x",
        mod.test_a_call_warns_of_nothing,
    ),
}


def plant(monkeypatch, function, old, new):
    source = textwrap.dedent(inspect.getsource(function))
    assert source.count(old) == 1
    namespace = {}
    exec(source.replace(old, new), function.__globals__, namespace)
    monkeypatch.setattr(function, "__code__", namespace[function.__name__].__code__)


@pytest.mark.parametrize("name", FAULTS)
def test_the_fault_is_caught(name, monkeypatch):
    function, old, new, test = FAULTS[name]
    plant(monkeypatch, function, old, new)
    with pytest.raises(AssertionError):
        test()


def test_a_model_that_does_not_reload_is_caught(monkeypatch, tmp_path):
    get_config = Transformer.get_config
    monkeypatch.setattr(Transformer, "get_config", lambda self: get_config(self) | {"n_head": 4})
    with pytest.raises(AssertionError):
        mod.test_settings_survive_saving(tmp_path)
