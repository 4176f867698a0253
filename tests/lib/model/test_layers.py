import math

import keras
import numpy as np
import pytest

from tests.lib.model.helpers import assert_close, normal, random_ids
from tfx_course.lessons.reference import layer_norm
from tfx_lib import (
    Decoder,
    DecoderLayer,
    Encoder,
    EncoderLayer,
    MultiHead,
    PositionEmbedding,
    PositionWiseFFN,
    look_ahead_mask,
)
from tfx_lib.layers import sinusoids


@pytest.mark.parametrize("width", [32, 33])
def test_sinusoids_follow_the_formula(width):
    formula = [
        [(math.cos if j % 2 else math.sin)(p / 10000 ** (j // 2 * 2 / width)) for j in range(width)]
        for p in range(9)
    ]
    assert_close(sinusoids(9, width), formula)


def test_tokens_are_as_loud_as_positions():
    keras.utils.set_random_seed(0)
    positions = np.asarray(sinusoids(16, 64))
    tokens = np.asarray(PositionEmbedding(27, 16, 64)(np.arange(16)[None])) - positions
    assert 0.5 < tokens.std() / positions.std() < 3


@pytest.mark.parametrize("learned", [False, True])
def test_embedding_continues_from_start_and_stops_at_max_len(learned):
    embedding, ids = PositionEmbedding(11, 6, 8, learned), random_ids(2, 6)
    assert_close(embedding(ids[:, 4:], start=4), embedding(ids)[:, 4:])
    assert len(embedding.trainable_weights) == 1 + learned
    with pytest.raises(ValueError, match="7 tokens are more than max_len=6"):
        embedding(random_ids(2, 7))


@pytest.mark.parametrize("pre_norm", [True, False])
def test_norm_stands_where_the_argument_says(pre_norm):
    layer, x = EncoderLayer(8, 2, pre_norm=pre_norm), 3 * normal(2, 5, 8)
    y = x
    for f in (layer.self_attention, layer.ffn):
        y = y + np.asarray(f(layer_norm(y))) if pre_norm else layer_norm(y + np.asarray(f(y)))
    assert_close(layer(x), y)


def test_a_decoder_without_cross_attention_takes_no_context():
    decoder, x = Decoder(8, 2, 2, cross_attention=False), normal(2, 5, 8)
    _, weights = decoder(x, self_mask=look_ahead_mask(5), return_weights=True)
    assert list(weights) == ["decoder"]
    with pytest.raises(ValueError, match="takes a context"):
        decoder(x, x)
    with pytest.raises(ValueError, match="takes a context"):
        DecoderLayer(8, 2)(x)


def test_layers_reload_inside_a_functional_model(tmp_path):
    ids = keras.Input((5,), dtype="int32")
    x = PositionEmbedding(11, 6, 8, learned=True)(ids)
    x = Encoder(8, 2, 1, activation="gelu")(EncoderLayer(8, 2, pre_norm=False)(x))
    x = PositionWiseFFN(8, 12)(MultiHead(8, 4)(Decoder(8, 2, 1)(DecoderLayer(8, 2)(x, x), x)))
    model = keras.Model(ids, x)
    model.save(tmp_path / "m.keras")
    loaded = keras.saving.load_model(tmp_path / "m.keras")
    assert_close(loaded(random_ids(2, 5)), model(random_ids(2, 5)), 0)
