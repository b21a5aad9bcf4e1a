"""BertSum (Liu and Lapata, 2019) on any encoder: a linear layer on the token that opens each sentence.

Shapes: B documents of up to S sentences, in W windows of up to L tokens.
"""

from collections.abc import Iterable, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import AutoConfig, AutoModel, PreTrainedConfig, PreTrainedModel
from transformers.modeling_outputs import TokenClassifierOutput

from hf_factsum.hardware import batches_by_length, encoder_batch_tokens

# Where each range of sentence places starts. The later a place, the less its exact number matters.
_PLACES = (1, 2, 3, 4, 5, 6, 8, 11, 16, 24, 36)
_PRIOR_WEIGHT = 20  # sentences' worth of the overall rate, in each range


class ExtractiveConfig(PreTrainedConfig):
    model_type = "hf_factsum_extractive"
    sub_configs = {"encoder_config": AutoConfig}  # noqa: RUF012
    has_no_defaults_at_init = True

    def __init__(self, encoder_config: Any = None, **kwargs: Any) -> None:
        if isinstance(encoder_config, dict):
            encoder_config = AutoConfig.for_model(**encoder_config)
        self.encoder_config = encoder_config
        super().__init__(**kwargs)


class SentenceHead(nn.Module):
    """An encoder that reads windows cannot tell the document's start from a later window's, so a prior says it."""

    prior: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.linear = nn.Linear(width, 1)
        self.register_buffer("prior", torch.zeros(len(_PLACES) + 1))

    def forward(self, states: Tensor) -> Tensor:
        """[B, S, width] to logits [B, S]."""
        return self.linear(states)[..., 0].float() + self.prior[_ranges(states.shape[1]).to(states.device)]

    def count_prior(self, labels: Iterable[Sequence[float]]) -> None:
        """Sets the prior to the log-odds that a sentence in each range of places is picked."""
        picked, seen = torch.zeros(2, len(self.prior), dtype=torch.float64)
        for row in labels:
            ranges = _ranges(len(row))
            picked.index_add_(0, ranges, picked.new_tensor(row))
            seen.index_add_(0, ranges, seen.new_ones(len(row)))
        rates = (picked + _PRIOR_WEIGHT * picked.sum() / seen.sum()) / (seen + _PRIOR_WEIGHT)
        self.prior.copy_(rates.logit(eps=1e-4))


def _ranges(count: int) -> Tensor:
    return torch.bucketize(torch.arange(count), torch.tensor(_PLACES), right=True)


class ExtractiveModel(PreTrainedModel):
    """Scores each sentence of a document. `DataCollatorForExtractive` makes its inputs."""

    config_class = ExtractiveConfig
    base_model_prefix = "encoder"
    supports_gradient_checkpointing = _supports_sdpa = True

    def __init__(self, config: ExtractiveConfig, encoder: Any = None) -> None:
        super().__init__(config)
        self.encoder = AutoModel.from_config(config.encoder_config) if encoder is None else encoder
        if getattr(self.encoder, "pooler", None) is not None:
            self.encoder.pooler = None  # DDP would wait for its gradients
        self.sentence_head = SentenceHead(config.encoder_config.hidden_size)
        self.post_init()

    @classmethod
    def from_encoder(cls, encoder: Any) -> "ExtractiveModel":
        """With an untrained head."""
        attention = {"": "eager", "encoder_config": encoder.config._attn_implementation}
        config = ExtractiveConfig(encoder.config, name_or_path=encoder.name_or_path, attn_implementation=attention)
        for module in encoder.modules():
            module._is_hf_initialized = True  # or `post_init` would draw its weights again
        return cls(config, encoder).to(encoder.device, encoder.dtype)

    def forward(
        self, input_ids: Tensor, attention_mask: Tensor, starts: Tensor, labels: Tensor | None = None, **_: Any
    ) -> TokenClassifierOutput:
        """Logits [B, S], which are minus infinity at padding, and with `labels` the mean binary cross-entropy.

        Args:
            input_ids: [W, L], padded on the right, as is `attention_mask`.
            starts: [B, S]: where each sentence opens in the flattened windows; -1 is padding.
            labels: [B, S], from 0 to 1; a negative one does not count.
        """
        lengths, real = attention_mask.sum(1).tolist(), starts >= 0
        opens = torch.zeros_like(input_ids, dtype=torch.bool).flatten().index_fill(0, starts[real], True)
        places = torch.arange(len(opens), device=opens.device).view_as(input_ids)
        states, found = [], []
        # By length, so that little is padding and a long document needs no more memory to read than a short one.
        for batch in batches_by_length(lengths, encoder_batch_tokens(input_ids.device)):
            part = batch, slice(lengths[batch[0]])
            hidden = self.encoder(input_ids=input_ids[part], attention_mask=attention_mask[part])[0]
            states.append(hidden[opens[places[part]]])
            found.append(places[part][opens[places[part]]])
        in_order = torch.cat(states)[torch.cat(found).argsort()]
        by_sentence = in_order.new_zeros(*starts.shape, in_order.shape[1]).masked_scatter(real[..., None], in_order)
        logits = self.sentence_head(by_sentence).masked_fill(~real, -torch.inf)
        loss = None if labels is None else summed_loss(logits, labels) / (labels >= 0).sum().clamp(min=1)
        return TokenClassifierOutput(loss=loss, logits=logits)


def summed_loss(logits: Tensor, labels: Tensor) -> Tensor:
    counted = labels >= 0
    return functional.binary_cross_entropy_with_logits(logits[counted], labels[counted].float(), reduction="sum")


AutoConfig.register(ExtractiveConfig.model_type, ExtractiveConfig, exist_ok=True)
AutoModel.register(ExtractiveConfig, ExtractiveModel, exist_ok=True)
