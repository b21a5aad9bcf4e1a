"""Flan-T5 as an entailment classifier: the logits of its three answers to a question that it was tuned on.

Only the first decoder step is needed. There one query meets all source states, so the query goes through the key
weights and the attended state through the value weights, and the states are never projected.

Shapes: B rows, L tokens, H heads of size D, model width W.
"""

from typing import Any

import torch
from torch import Tensor, nn

QUESTION = (
    '{}\n\nBased on the paragraph above can we conclude that "{}"?\n\nOPTIONS:\n- Yes\n- It\'s impossible to say\n- No'
)
ANSWERS = {"entailment": "Yes", "neutral": "It", "contradiction": "No"}  # by their first token


def supports(config: Any) -> bool:
    """Only its name tells Flan-T5 from a T5 that has never seen the question."""
    return "flan-t5" in config.name_or_path.lower() and "T5ForConditionalGeneration" in (config.architectures or ())


class FirstAnswer:
    def __init__(self, model: Any, tokenizer: Any) -> None:
        self.model = model
        self.answers = [tokenizer.encode(answer, add_special_tokens=False)[0] for answer in ANSWERS.values()]
        for module in model.modules():
            if type(getattr(module, "act", None)).__name__ == "NewGELUActivation":
                module.act = nn.GELU("tanh")  # the same formula in one kernel

    def __call__(self, input_ids: Tensor, attention_mask: Tensor) -> Tensor:
        model, config = self.model, self.model.config
        states = model.encoder(input_ids=input_ids, attention_mask=attention_mask)[0]  # [B, L, W]
        padding = attention_mask[:, None] == 0
        hidden = model.decoder.embed_tokens(input_ids.new_full((len(input_ids),), config.decoder_start_token_id))
        for own, source, feed_forward in (block.layer for block in model.decoder.block):
            hidden = hidden + own.SelfAttention.o(own.SelfAttention.v(own.layer_norm(hidden)))
            attention = source.EncDecAttention
            keys, values = (part.weight.unflatten(0, (config.num_heads, -1)) for part in (attention.k, attention.v))
            query = attention.q(source.layer_norm(hidden)).unflatten(1, (config.num_heads, -1))
            scores = torch.einsum("bhd,hdw->bhw", query, keys) @ states.transpose(1, 2)
            attended = scores.masked_fill(padding, -torch.inf).softmax(2) @ states
            hidden = feed_forward(hidden + attention.o(torch.einsum("bhw,hdw->bhd", attended, values).flatten(1)))
        scaled = getattr(config, "scale_decoder_outputs", config.tie_word_embeddings)
        hidden = model.decoder.final_layer_norm(hidden) * (config.d_model**-0.5 if scaled else 1)
        return hidden @ model.lm_head.weight[self.answers].T
