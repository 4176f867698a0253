"""The two stacks of layers, and the whole model."""

from typing import Any

from keras import ops

from tfx_lib._support.guards import check_count
from tfx_lib._support.keras_parts import (
    Layer,
    Model,
    dense,
    dropout,
    last_norm,
    register,
    tied_logits,
)
from tfx_lib._support.types import Tensor
from tfx_lib.attention import KeyValueCache
from tfx_lib.layers import DecoderLayer, EncoderLayer, PositionEmbedding
from tfx_lib.masks import look_ahead_mask, padding_mask


@register
class Encoder(Layer):
    """`n_layer` encoder layers in a row. The other arguments are those of EncoderLayer."""

    def __init__(self, model_dim: int, n_head: int, n_layer: int, drop_rate: float = 0.0,
                 ffn_dim: int | None = None, pre_norm: bool = True, activation: Any = "relu",
                 **kwargs: Any) -> None:  # fmt: skip
        super().__init__(**kwargs)
        settings = model_dim, n_head, drop_rate, ffn_dim, pre_norm, activation
        self.stack = [EncoderLayer(*settings, dtype=self.dtype_policy) for _ in range(n_layer)]
        self.norm = last_norm(model_dim, pre_norm, self.dtype_policy)
        self.built = True

    def call(self, x: Tensor, self_mask: Tensor = None, training: bool = False,
             return_weights: bool = False) -> Any:  # fmt: skip
        by_layer = []
        for layer in self.stack:
            x, weights = layer(x, self_mask=self_mask, training=training, return_weights=True)
            by_layer.append(weights)
        return (self.norm(x), _by_kind(by_layer)) if return_weights else self.norm(x)


@register
class Decoder(Layer):
    """`n_layer` decoder layers in a row. The other arguments are those of DecoderLayer."""

    def __init__(self, model_dim: int, n_head: int, n_layer: int, drop_rate: float = 0.0,
                 ffn_dim: int | None = None, pre_norm: bool = True, activation: Any = "relu",
                 cross_attention: bool = True, **kwargs: Any) -> None:  # fmt: skip
        super().__init__(**kwargs)
        settings = model_dim, n_head, drop_rate, ffn_dim, pre_norm, activation, cross_attention
        self.stack = [DecoderLayer(*settings, dtype=self.dtype_policy) for _ in range(n_layer)]
        self.norm = last_norm(model_dim, pre_norm, self.dtype_policy)
        self.built = True

    def call(self, x: Tensor, context: Tensor = None, self_mask: Tensor = None,
             cross_mask: Tensor = None, cache: KeyValueCache | None = None,
             training: bool = False, return_weights: bool = False) -> Any:  # fmt: skip
        by_layer = []
        for layer in self.stack:
            x, weights = layer(x, context, self_mask=self_mask, cross_mask=cross_mask, cache=cache,
                               training=training, return_weights=True)  # fmt: skip
            by_layer.append(weights)
        if cache is not None:
            cache.length += ops.shape(x)[1]
        return (self.norm(x), _by_kind(by_layer)) if return_weights else self.norm(x)


@register
class Transformer(Model):
    """The encoder-decoder model: `model((source_ids, target_ids))` gives the logits.

    The logits are (batch, target, n_vocab). Id 0 is padding. With `return_weights=True` the
    call also returns a dict with the keys "encoder", "decoder" and "cross", each a list with one
    tensor (batch, head, query, key) per layer. `tied_outputs=n` gives a tied output: only the
    first n ids get a logit, each from a dot product with its own embedding.
    """

    def __init__(self, n_vocab: int, max_len: int, model_dim: int = 32, n_head: int = 4,
                 n_layer: int = 3, drop_rate: float = 0.0, ffn_dim: int | None = None,
                 pre_norm: bool = True, activation: Any = "relu", learned_positions: bool = False,
                 tied_outputs: int | None = None, **kwargs: Any) -> None:  # fmt: skip
        super().__init__(**kwargs)
        self._save_with(locals(), Transformer.__init__)
        check_count("n_layer", n_layer)
        if tied_outputs:
            check_count("tied_outputs, the number of ids that get a logit,", tied_outputs, n_vocab)
        dtype, sizes = self.dtype_policy, (n_vocab, max_len, model_dim)
        self.n_vocab, self.max_len, self.tied_outputs = n_vocab, max_len, tied_outputs
        stack = model_dim, n_head, n_layer, drop_rate, ffn_dim, pre_norm, activation
        self.encoder, self.decoder = Encoder(*stack, dtype=dtype), Decoder(*stack, dtype=dtype)
        self.embedding = PositionEmbedding(*sizes, learned_positions, dtype=dtype)
        self.dropout = dropout(drop_rate, dtype)
        self.to_logits = (
            self._tied_logits if tied_outputs else dense(model_dim, n_vocab, None, dtype)
        )
        self.built = True

    def _tied_logits(self, x: Tensor) -> Tensor:
        return tied_logits(x, self.embedding.tokens[: self.tied_outputs])

    def encode(self, source_ids: Tensor, training: bool = False,
               return_weights: bool = False) -> Any:  # fmt: skip
        """Read the source. The result, (batch, source, model_dim), is the decoder's context."""
        x = self.dropout(self.embedding(source_ids), training=training)
        mask = padding_mask(source_ids)  # (batch, 1, source)
        return self.encoder(x, self_mask=mask, training=training, return_weights=return_weights)

    def target_mask(self, target_ids: Tensor) -> Tensor:
        return padding_mask(target_ids) & look_ahead_mask(ops.shape(target_ids)[1])

    def decode(self, target_ids: Tensor, context: Tensor, source_ids: Tensor,
               cache: KeyValueCache | None = None, training: bool = False,
               return_weights: bool = False) -> Any:  # fmt: skip
        """Logits for each target position or, with a `cache`, for those not yet in the cache."""
        start = 0 if cache is None else cache.length
        x = self.dropout(self.embedding(target_ids[:, start:], start=start), training=training)
        x, weights = self.decoder(
            x,
            context,
            self_mask=self.target_mask(target_ids)[:, start:],  # (batch, target, target)
            cross_mask=padding_mask(source_ids),  # (batch, 1, source)
            cache=cache,
            training=training,
            return_weights=True,
        )
        logits = self.to_logits(x)  # (batch, target, n_vocab)
        return (logits, weights) if return_weights else logits

    def call(self, inputs: tuple[Tensor, Tensor], training: bool = False,
             return_weights: bool = False) -> Any:  # fmt: skip
        source_ids, target_ids = inputs
        options: dict[str, Any] = {"training": training, "return_weights": True}
        context, encoder_weights = self.encode(source_ids, **options)
        logits, weights = self.decode(target_ids, context, source_ids, **options)
        return (logits, encoder_weights | weights) if return_weights else logits


def _by_kind(by_layer: list[dict[str, Tensor]]) -> dict[str, list[Tensor]]:
    if not by_layer:
        raise ValueError("a stack needs n_layer of 1 or more to give attention weights")
    return {kind: [weights[kind] for weights in by_layer] for kind in by_layer[0]}
