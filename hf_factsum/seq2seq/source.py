"""Encodes each source once."""

from typing import Any

import torch
from torch import Tensor, nn

from hf_factsum.errors import InputError
from hf_factsum.seq2seq.models import base_model, learns_prompts, max_positions

# (tokens, padding share) allowed in one encoder call. A processor is saturated by one article and pays for every
# padded token; an accelerator gains more from large calls than it loses to padding.
_CPU_CALL, _ACCELERATOR_CALL = (2048, 0.05), (65536, 0.25)


def source_lengths(model: Any, attention_mask: Tensor) -> list[int]:
    """Each row's length without its trailing padding, checked against the model's positions."""
    places = torch.arange(1, attention_mask.shape[1] + 1, device=attention_mask.device)
    lengths: list[int] = (attention_mask.bool() * places).amax(1).tolist()
    limit = max_positions(model, "encoder")
    for row, length in enumerate(lengths):
        if length == 0:
            raise InputError(f"Row {row} of `input_ids` is empty: its attention mask is all zeros.")
        if limit is not None and length > limit:
            raise InputError(
                f"Row {row} of `input_ids` has {length} tokens and the model has {limit} positions. "
                f"Tokenize with truncation=True, max_length={limit}."
            )
    return lengths


def _encode(encoder: Any, input_ids: Tensor, attention_mask: Tensor, shift: Tensor | None) -> Any:
    if shift is None:
        return encoder(input_ids=input_ids, attention_mask=attention_mask, return_dict=True)
    embedded = encoder.get_input_embeddings()(input_ids) * getattr(encoder, "embed_scale", 1.0) + shift[:, None]
    return encoder(inputs_embeds=embedded, attention_mask=attention_mask, return_dict=True)


def encode_sources(model: Any, input_ids: Tensor, attention_mask: Tensor, shift: Tensor | None = None) -> list[Tensor]:
    """The stock encoder's states of each row's real tokens, `[length, width]`, computed with little padding."""
    lengths = source_lengths(model, attention_mask)
    real_tokens = attention_mask.sum(1).tolist()
    tokens, padding = _CPU_CALL if input_ids.device.type == "cpu" else _ACCELERATOR_CALL
    calls: list[list[int]] = []
    for row in sorted(range(len(lengths)), key=lambda row: -lengths[row]):
        longest = lengths[calls[-1][0]] if calls else 0
        if calls and lengths[row] >= (1 - padding) * longest and (len(calls[-1]) + 1) * longest <= tokens:
            calls[-1].append(row)
        else:
            calls.append([row])

    states = {}
    for rows in calls:
        width = lengths[rows[0]]
        mask = attention_mask[rows, :width]
        encoded = _encode(model.get_encoder(), input_ids[rows, :width], mask, None if shift is None else shift[rows])[
            0
        ]
        for row, state, real in zip(rows, encoded.unbind(), mask.bool(), strict=True):
            states[row] = state[: lengths[row]] if real_tokens[row] == lengths[row] else state[real]
    return [states[row] for row in range(len(lengths))]


def repeated_sources(
    model: nn.Module, input_ids: Tensor, attention_mask: Tensor, rows: Tensor, shift: Tensor | None = None
) -> dict[str, Any]:
    """Arguments for the ordinary `forward`, with source `rows[i]` for hypothesis `i`."""
    base = base_model(model)
    width = max(source_lengths(model, attention_mask))
    input_ids, attention_mask = input_ids[:, :width], attention_mask[:, :width]
    if learns_prompts(model):
        return {"input_ids": input_ids[rows], "attention_mask": attention_mask[rows]}
    encoded = _encode(base.get_encoder(), input_ids, attention_mask, shift)
    # Some models read attributes of their own encoder's output class.
    return {
        "encoder_outputs": type(encoded)(last_hidden_state=encoded[0][rows]),
        "attention_mask": attention_mask[rows],
    }
