"""`generate`: the front door of decoding."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from transformers.generation import GenerateBeamEncoderDecoderOutput

from hf_factsum.errors import InputError
from hf_factsum.kernels import fast_kernels
from hf_factsum.seq2seq.backbone import find_backbone
from hf_factsum.seq2seq.beams import BeamSearch
from hf_factsum.seq2seq.decoders import Decoder, OrdinaryDecoder, SharedSourceDecoder
from hf_factsum.seq2seq.models import base_model
from hf_factsum.seq2seq.plan import make_plan
from hf_factsum.seq2seq.sampling import sample
from hf_factsum.seq2seq.source import source_lengths


@torch.no_grad()
def generate(
    model: Any,
    input_ids: Tensor,
    attention_mask: Tensor | None = None,
    *,
    seeds: Sequence[int] | None = None,
    **generation_kwargs: Any,
) -> Any:
    """`model.generate`, with all hypotheses of a document attending to one copy of its keys and values.

    It takes the same arguments and defaults, `num_beam_groups` and `diversity_penalty` included, and returns the same
    token ids. An option that only the stock loops implement hands the call to them; with beam groups, which they
    lack, it is refused by name.

    Args:
        model: An encoder-decoder, with or without PEFT adapters.
        input_ids: `[documents, length]`.
        attention_mask: The same shape. Without it, padding tokens are masked.
        seeds: For sampling, one for each document, so that its samples do not depend on the rest of the batch.

    Returns:
        `[documents * num_return_sequences, length]` token ids, each document's best first.
    """
    base = base_model(model)
    if input_ids.dim() != 2 or not input_ids.numel():
        raise InputError(f"`input_ids` must be [documents, length] and not empty; got {list(input_ids.shape)}.")
    input_ids = input_ids.to(base.device)
    attention_mask = _mask_padding(base, input_ids) if attention_mask is None else attention_mask.to(base.device)
    lengths = source_lengths(model, attention_mask)
    plan = make_plan(base, input_ids, attention_mask, generation_kwargs)
    config = plan.config
    if seeds is not None and (len(seeds) != len(input_ids) or not config.do_sample):
        raise InputError("`seeds` needs `do_sample=True` and one seed for each row of `input_ids`.")

    if plan.stock_options or (config.return_dict_in_generate and plan.groups == 1):
        if seeds is None:
            return model.generate(input_ids=input_ids, attention_mask=attention_mask, **generation_kwargs)
        if config.return_dict_in_generate:
            raise InputError("`seeds` does not work with `return_dict_in_generate`.")
        outputs = []
        for ids, mask, length, seed in zip(input_ids, attention_mask, lengths, seeds, strict=True):
            with torch.random.fork_rng(devices=[base.device] if base.device.type == "cuda" else []):
                torch.manual_seed(seed)  # the stock loops draw from the global generator
                row = {"input_ids": ids[None, :length], "attention_mask": mask[None, :length]}
                outputs.extend(model.generate(**row, **generation_kwargs))
        return pad_sequence(outputs, batch_first=True, padding_value=plan.pad)

    # A checkpoint's own `use_cache=False` is a leftover from training; only the caller's is a request.
    use_cache = generation_kwargs.get("use_cache") is not False
    backbone = find_backbone(model) if use_cache else None
    with fast_kernels(base.device):
        decoder: Decoder = (
            SharedSourceDecoder(backbone, input_ids, attention_mask, plan.slots)
            if backbone
            else OrdinaryDecoder(model, input_ids, attention_mask, plan.slots, use_cache)
        )
        if config.num_beams == 1:
            return sample(plan, decoder, seeds)
        sequences, scores = BeamSearch(plan).run(decoder)
    if config.return_dict_in_generate:
        return GenerateBeamEncoderDecoderOutput(sequences=sequences, sequences_scores=scores)
    return sequences


def _mask_padding(model: Any, input_ids: Tensor) -> Tensor:
    pad, eos = model.generation_config.pad_token_id, model.generation_config.eos_token_id
    ambiguous = pad is None or pad in (eos if isinstance(eos, list) else [eos])
    return torch.ones_like(input_ids) if ambiguous else (input_ids != pad).long()
