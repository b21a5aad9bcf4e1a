"""Greedy decoding and sampling: each hypothesis goes its own way."""

from collections.abc import Sequence

import torch
from torch import Tensor

from hf_factsum.seq2seq.decoders import Decoder
from hf_factsum.seq2seq.plan import Plan


def sample(plan: Plan, decoder: Decoder, seeds: Sequence[int] | None) -> Tensor:
    """`[documents * num_return_sequences, length]`. With `seeds`, a document's draws do not depend on its batch."""
    (documents, length), slots, device = plan.prompt.shape, plan.slots, plan.prompt.device
    max_length = plan.config.max_length
    sequences = plan.prompt.new_full((documents, slots, max_length), plan.pad)
    sequences[..., :length] = plan.prompt[:, None]
    parents = torch.arange(slots, device=device).expand(documents, -1)
    live = torch.ones(documents, slots, dtype=torch.bool, device=device)
    draws = None
    if plan.config.do_sample:
        generators = [None] * documents if seeds is None else [torch.Generator().manual_seed(seed) for seed in seeds]
        draws = torch.stack([torch.rand(max_length, slots, generator=each) for each in generators], 1).to(device)

    while length < max_length and live.any():
        prediction = decoder.step(sequences[..., :length], parents, live)
        history, rows = sequences.flatten(0, 1)[:, :length], prediction.row_of_slot.flatten()
        if plan.rules.row_wise:
            scores = plan.rules(history[prediction.slot_of_row], prediction.logits)
        else:
            scores, rows = plan.rules(history, prediction.logits[rows]), torch.arange(len(rows), device=device)
        if draws is None:
            tokens = scores.argmax(1)[rows]
        else:
            # The first token whose cumulative probability reaches a point in (0, total] is never a banned one.
            # A GPU adds in parallel, and only in double precision does that leave no step at a banned token.
            cumulative = scores.softmax(1).cumsum(1, dtype=torch.float64 if scores.is_cuda else None)[rows]
            tokens = torch.searchsorted(cumulative, (1 - draws[length].view(-1, 1)) * cumulative[:, -1:])
        sequences[..., length] = tokens.view_as(live).masked_fill(~live, plan.pad)
        live &= ~torch.isin(sequences[..., length], plan.eos)
        length += 1
    return sequences.flatten(0, 1)[:, :length]
