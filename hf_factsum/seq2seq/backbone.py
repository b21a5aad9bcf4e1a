"""The decoders of BART, mBART, Pegasus, Marian and T5/mT5, with their attention left to the caller.

The stock decoders want one source per hypothesis. These classes call the same submodules (so LoRA and other injected
adapters apply) on a flat list of tokens, `[tokens, width]`, and change nothing in the model.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.utils.checkpoint import checkpoint

from hf_factsum.seq2seq.models import base_model, learns_prompts

Attend = Callable[[Tensor], Tensor]  # [tokens, width] -> [tokens, heads, head size]


class Attention:
    """The projections and settings of one stock attention module."""

    def __init__(self, module: Any, names: Sequence[str], heads: int, scale: float) -> None:
        self.module, self.heads, self.scale = module, heads, scale
        self._query, self._key, self._value, self._output = (getattr(module, name) for name in names)

    @property
    def dropout(self) -> float:
        return self.module.dropout if self.module.training else 0.0

    def query(self, hidden: Tensor) -> Tensor:
        return self._query(hidden).unflatten(-1, (self.heads, -1))

    def key_value(self, hidden: Tensor) -> tuple[Tensor, Tensor]:
        return self._key(hidden).unflatten(-1, (self.heads, -1)), self._value(hidden).unflatten(-1, (self.heads, -1))

    def attend(self, query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None, causal: bool = False) -> Tensor:
        """Query and result are `[batch, length, heads, size]`; key and value are `[batch, heads, length, size]`."""
        if mask is not None and mask.is_floating_point():
            mask = mask.to(query.dtype)
        return functional.scaled_dot_product_attention(
            query.transpose(1, 2), key, value, mask, self.dropout, is_causal=causal, scale=self.scale
        ).transpose(1, 2)

    def output(self, attended: Tensor) -> Tensor:
        return self._output(attended.flatten(-2))


class Layer(ABC):
    """One decoder layer: attention to its `own` earlier tokens, attention to the `source`, then feed-forward."""

    module: Any
    own: Attention
    source: Attention

    @abstractmethod
    def __call__(self, hidden: Tensor, attend_own: Attend, attend_source: Attend) -> Tensor: ...


class _BartLayer(Layer):
    def __init__(self, module: Any, norm_first: bool) -> None:
        self.module, self.norm_first = module, norm_first
        self.own, self.source = (
            Attention(attention, ("q_proj", "k_proj", "v_proj", "out_proj"), attention.num_heads, attention.scaling)
            for attention in (module.self_attn, module.encoder_attn)
        )

    def __call__(self, hidden: Tensor, attend_own: Attend, attend_source: Attend) -> Tensor:
        layer = self.module
        hidden = self._residual(hidden, layer.self_attn_layer_norm, lambda x: self.own.output(attend_own(x)))
        hidden = self._residual(hidden, layer.encoder_attn_layer_norm, lambda x: self.source.output(attend_source(x)))
        return self._residual(hidden, layer.final_layer_norm, self._feed_forward)

    def _residual(self, hidden: Tensor, norm: nn.Module, block: Callable[[Tensor], Tensor]) -> Tensor:
        update = block(norm(hidden) if self.norm_first else hidden)
        hidden = hidden + functional.dropout(update, self.module.dropout, self.module.training)
        return hidden if self.norm_first else norm(hidden)

    def _feed_forward(self, hidden: Tensor) -> Tensor:
        layer = self.module

        def second_half(inner: Tensor) -> Tensor:
            return layer.fc2(functional.dropout(layer.activation_fn(inner), layer.activation_dropout, layer.training))

        # The activation is the widest tensor kept for `fc2`'s gradient, and costs little to compute again.
        if torch.is_grad_enabled() and layer.fc2.weight.requires_grad:
            return checkpoint(second_half, layer.fc1(hidden), use_reentrant=False)
        return second_half(layer.fc1(hidden))


class _T5Layer(Layer):
    def __init__(self, module: Any) -> None:
        self.module = module
        self.own, self.source = (
            Attention(attention, ("q", "k", "v", "o"), attention.n_heads, 1.0)
            for attention in (module.layer[0].SelfAttention, module.layer[1].EncDecAttention)
        )

    def __call__(self, hidden: Tensor, attend_own: Attend, attend_source: Attend) -> Tensor:
        first, second, feed_forward = self.module.layer
        for block, attention, attend in ((first, self.own, attend_own), (second, self.source, attend_source)):
            hidden = self._finite(hidden + block.dropout(attention.output(attend(block.layer_norm(hidden)))))
        return self._finite(feed_forward(hidden))

    @staticmethod
    def _finite(hidden: Tensor) -> Tensor:
        """T5's activations overflow fp16; the stock model clamps them too."""
        limit = torch.finfo(torch.float16).max - 1000
        return hidden.clamp(-limit, limit) if hidden.dtype == torch.float16 else hidden


class Backbone(ABC):
    """A decoder as its embedding, its layers and its head."""

    layers: list[Layer]

    def __init__(self, model: Any) -> None:
        self.model, self.decoder = model, model.get_decoder()

    def layers_to_run(self) -> list[Layer]:
        """All of them, less those that LayerDrop skips in training."""
        drop = getattr(self.decoder, "layerdrop", 0.0) if self.decoder.training else 0.0
        return [layer for layer in self.layers if not drop or torch.rand(()) >= drop]

    def distance_bias(self, length: int) -> Tensor | None:
        """`[heads, length]`: what is added to the attention score of the token that many places back."""
        return None

    @abstractmethod
    def embed(self, tokens: Tensor, positions: Tensor) -> Tensor: ...

    @abstractmethod
    def last_states(self, hidden: Tensor) -> Tensor:
        """The last layer's output, as the stock decoder returns it."""

    @abstractmethod
    def logits(self, hidden: Tensor) -> Tensor: ...


class _Bart(Backbone):
    def __init__(self, model: Any) -> None:
        super().__init__(model)
        # mBART and Pegasus normalise before each block, and so once more at the end.
        self._last_norm = getattr(self.decoder, "layer_norm", None)
        self._first_norm = getattr(self.decoder, "layernorm_embedding", None)
        self.layers = [_BartLayer(layer, self._last_norm is not None) for layer in self.decoder.layers]

    def embed(self, tokens: Tensor, positions: Tensor) -> Tensor:
        decoder = self.decoder
        hidden = decoder.embed_tokens(tokens) * getattr(decoder, "embed_scale", 1.0)
        hidden = hidden + decoder.embed_positions(tokens, position_ids=positions).view_as(hidden)
        if self._first_norm is not None:
            hidden = self._first_norm(hidden)
        return functional.dropout(hidden, decoder.dropout, decoder.training)

    def last_states(self, hidden: Tensor) -> Tensor:
        return hidden if self._last_norm is None else self._last_norm(hidden)

    def logits(self, hidden: Tensor) -> Tensor:
        return self.model.lm_head(self.last_states(hidden)).add_(self.model.final_logits_bias)


class _T5(Backbone):
    def __init__(self, model: Any) -> None:
        super().__init__(model)
        self.layers = [_T5Layer(block) for block in self.decoder.block]

    def distance_bias(self, length: int) -> Tensor:
        return self.layers[0].own.module.compute_bias(length, 1)[0, :, :, 0]

    def embed(self, tokens: Tensor, positions: Tensor) -> Tensor:
        return self.decoder.dropout(self.decoder.embed_tokens(tokens))

    def last_states(self, hidden: Tensor) -> Tensor:
        return self.decoder.dropout(self.decoder.final_layer_norm(hidden))

    def logits(self, hidden: Tensor) -> Tensor:
        hidden = self.last_states(hidden)
        if self.model.config.model_type == "t5" and self.model.config.scale_decoder_outputs:
            hidden = hidden * self.model.model_dim**-0.5
        return self.model.lm_head(hidden)


# Keyed by the class that defines `forward`: a subclass that overrides it may compute anything.
_FAMILIES: dict[str, type[Backbone]] = {
    "BartForConditionalGeneration.forward": _Bart,
    "MBartForConditionalGeneration.forward": _Bart,
    "PegasusForConditionalGeneration.forward": _Bart,
    "MarianMTModel.forward": _Bart,
    "T5ForConditionalGeneration.forward": _T5,
    "MT5ForConditionalGeneration.forward": _T5,
}


def find_backbone(model: nn.Module) -> Backbone | None:
    """The model's decoder for shared-source attention, or None when it needs the ordinary kind."""
    base = base_model(model)
    family = _FAMILIES.get(type(base).forward.__qualname__)
    spread_over_devices = len(set(getattr(base, "hf_device_map", {}).values())) > 1
    if family is None or spread_over_devices or learns_prompts(model):
        return None
    return family(base)
