"""BertSum (Liu and Lapata, 2019) on any encoder: a linear layer on the state of each sentence.

Shapes: B documents of up to S sentences, in W windows of up to L tokens.
"""

from typing import Any

import torch
from torch import Tensor, nn
from transformers import AutoConfig, AutoModel, PreTrainedConfig, PreTrainedModel
from transformers.modeling_outputs import TokenClassifierOutput

from hf_factsum.hardware import batches_by_length, encoder_batch_tokens
from hf_factsum.training.binary import binary_loss

# Where each range of sentence places starts. The later a place, the less its exact number matters.
PLACES = (1, 2, 3, 4, 5, 6, 8, 11, 16, 24, 36)
FEATURES = len(PLACES) + 6  # of `prior.sentence_features`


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
    """The encoder learns what the prior leaves unexplained."""

    prior: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.linear = nn.Linear(width, 1)
        self.register_buffer("prior", torch.zeros(FEATURES))

    def forward(self, states: Tensor, features: Tensor) -> Tensor:
        return self.linear(states)[..., 0].float() + (features * self.prior).sum(-1)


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
        self,
        input_ids: Tensor,
        attention_mask: Tensor,
        owners: Tensor,
        features: Tensor,
        labels: Tensor | None = None,
        **_: Any,
    ) -> TokenClassifierOutput:
        """Logits [B, S], which are minus infinity at padding, and with `labels` the mean binary cross-entropy.

        Args:
            input_ids: [W, L], padded on the right, as is `attention_mask`.
            owners: [W, L]: the sentence whose state each token is averaged into, as `b * S + s`; -1 for none.
            features: [B, S, FEATURES], for the prior.
            labels: [B, S], from 0 to 1; a negative one does not count.
        """
        lengths, shape = attention_mask.sum(1).tolist(), features.shape[:2]
        sums = features.new_zeros(shape.numel(), self.config.encoder_config.hidden_size)
        # By length, so that little is padding and a long document needs no more memory to read than a short one.
        for batch in batches_by_length(lengths, encoder_batch_tokens(input_ids.device)):
            part = batch, slice(lengths[batch[0]])
            hidden = self.encoder(input_ids=input_ids[part], attention_mask=attention_mask[part])[0]
            owned = owners[part] >= 0
            sums = sums.index_add(0, owners[part][owned], hidden[owned].float())
        counts = torch.bincount(owners[owners >= 0], minlength=len(sums)).view(shape)
        states = sums.unflatten(0, shape) / counts.clamp(min=1)[..., None]
        logits = self.sentence_head(states.to(self.encoder.dtype), features).masked_fill(counts == 0, -torch.inf)
        loss = None if labels is None else binary_loss(logits, labels) / (labels >= 0).sum().clamp(min=1)
        return TokenClassifierOutput(loss=loss, logits=logits)


AutoConfig.register(ExtractiveConfig.model_type, ExtractiveConfig, exist_ok=True)
AutoModel.register(ExtractiveConfig, ExtractiveModel, exist_ok=True)
