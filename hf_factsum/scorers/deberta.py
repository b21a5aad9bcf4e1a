"""A faster forward pass for DeBERTa-v3 classifiers, on the stock weights and with the same logits.

The stock pass projects all 512 relative positions again in every layer of every batch, scores each token against all
of them, and gathers the few that it needs. Here they are projected once and laid out by distance, so a strided view
does the gathering. The last layer computes only the first token, which is all that the classifier reads.

Shapes: B rows, L tokens, H heads of size D.
"""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional


def supports(config: Any) -> bool:
    return bool(
        config.model_type == "deberta-v2"
        and config.relative_attention
        and getattr(config, "share_att_key", False)
        and set(config.pos_att_type or ()) == {"c2p", "p2c"}
        and not getattr(config, "conv_kernel_size", 0)
    )


class FastDeberta:
    @torch.no_grad()
    def __init__(self, model: Any, max_tokens: int) -> None:
        self.model, self.layers, self.reach = model, model.deberta.encoder.layer, max_tokens - 1
        self.heads = model.config.num_attention_heads
        encoder, span = model.deberta.encoder, self.layers[0].attention.self.pos_ebd_size
        buckets = encoder.get_rel_pos(torch.empty(max_tokens, 1, device=model.device))[0]
        # One embedding for each distance `query - key`, from -reach to reach.
        by_distance = torch.cat([buckets[0, 1:].flip(0), buckets[:, 0]])
        embeddings = encoder.get_rel_embedding()[(by_distance + span).clamp(0, 2 * span - 1)]
        self.tables = []  # for each layer, [H, D, distances]
        for layer in self.layers:
            attention = layer.attention.self
            self.scale = (3 * attention.attention_head_size) ** -0.5
            projected = attention.key_proj(embeddings).flip(0), attention.query_proj(embeddings)
            self.tables.append([(self._split(part) * self.scale).permute(1, 2, 0).contiguous() for part in projected])

    def __call__(self, input_ids: Tensor, attention_mask: Tensor, token_type_ids: Tensor | None = None) -> Tensor:
        hidden = self.model.deberta.embeddings(input_ids, token_type_ids, mask=attention_mask)
        padding = torch.where(attention_mask[:, None, None, :].bool(), 0.0, -torch.inf).to(hidden.dtype)
        for layer, (position_keys, position_queries) in zip(self.layers, self.tables, strict=True):
            attention = layer.attention.self
            key, value = self._split(attention.key_proj(hidden)), self._split(attention.value_proj(hidden))
            if layer is self.layers[-1]:
                hidden = hidden[:, :1]
            query = self._split(attention.query_proj(hidden))
            bias = self._by_distance(query, position_keys, key.shape[1]) + padding
            bias += self._by_distance(key, position_queries, query.shape[1]).transpose(2, 3)
            query, key, value = (part.transpose(1, 2) for part in (query, key, value))
            attended = functional.scaled_dot_product_attention(query, key, value, bias.contiguous(), scale=self.scale)
            hidden = layer.attention.output(attended.transpose(1, 2).flatten(2), hidden)
            hidden = layer.output(layer.intermediate(hidden), hidden)
        return self.model.classifier(self.model.pooler(hidden))

    def _split(self, states: Tensor) -> Tensor:
        return states.unflatten(-1, (self.heads, -1))

    def _by_distance(self, states: Tensor, table: Tensor, others: int) -> Tensor:
        """[B, H, L, others]: `states` [B, L, H, D] at place `i`, times the table's column for `j - i`."""
        rows, length = states.shape[:2]
        scores = states.flatten(0, 1).transpose(0, 1) @ table[:, :, self.reach - length + 1 : self.reach + others]
        width = scores.shape[2]
        strides = length * width, rows * length * width, width - 1, 1
        return scores.contiguous().as_strided((rows, self.heads, length, others), strides, length - 1)
