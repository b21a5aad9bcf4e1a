"""Resolves `model.generate`'s arguments into what the searches need."""

from dataclasses import dataclass
from inspect import signature
from typing import Any

import torch
from torch import Tensor
from transformers import GenerationConfig
from transformers.generation import EosTokenCriteria, MaxLengthCriteria, PrefixConstrainedLogitsProcessor
from transformers.modeling_outputs import BaseModelOutput

from hf_factsum.errors import InputError, unknown
from hf_factsum.seq2seq.rules import Rules

_ARGUMENTS = {"generation_config", "logits_processor", "prefix_allowed_tokens_fn", "decoder_input_ids"}
# Settings that only the stock decoding loops implement.
_STOCK_SETTINGS = (
    *("output_scores", "output_logits", "output_attentions", "output_hidden_states"),
    *("cache_implementation", "compile_config", "prefill_chunk_size", "low_memory", "token_healing"),
    *("penalty_alpha", "dola_layers", "constraints", "force_words_ids"),
    *("prompt_lookup_num_tokens", "assistant_early_exit", "use_mtp"),
)
# Arguments that `model.generate` or PEFT take without naming them in a signature.
_UNLISTED = {"adapter_names", "assistant_tokenizer", "past_key_values"}


@dataclass
class Plan:
    config: Any  # the `GenerationConfig` with every default filled in
    prompt: Tensor  # [documents, length]: how each output starts
    rules: Rules
    eos: Tensor  # [end tokens]
    pad: int
    stock_options: list[str]  # those given that only `model.generate` implements

    @property
    def slots(self) -> int:
        """Hypotheses for each document."""
        return int(max(self.config.num_beams, self.config.num_return_sequences))

    @property
    def groups(self) -> int:
        return int(self.config.num_beam_groups)


def make_plan(model: Any, input_ids: Tensor, attention_mask: Tensor, options: dict[str, Any]) -> Plan:
    """Lets the installed transformers merge the defaults and build the processors, so that they are its own."""
    if options.get("trust_remote_code") or isinstance(options.get("custom_generate"), str):
        raise InputError("`generate` runs no remote code: remove `trust_remote_code` and `custom_generate`.")
    settings = {*vars(GenerationConfig()), *_ARGUMENTS}
    known = {name: value for name, value in options.items() if name in settings or name == "tokenizer"}
    foreign = [name for name, value in options.items() if name not in known and value is not None]
    for name in foreign:
        valid = {*settings, *_UNLISTED, *signature(model.generate).parameters, *signature(model.forward).parameters}
        if name not in valid:
            raise unknown("generation option", name, valid)

    def capture(
        _: Any, start: Tensor, logits_processor: Any, stopping_criteria: Any, generation_config: Any, **__: Any
    ) -> tuple[Tensor, list[Any], Any, Any]:
        return start, list(logits_processor), stopping_criteria, generation_config

    # The placeholder keeps it from running the encoder and copying the states for each beam.
    placeholder = BaseModelOutput(last_hidden_state=torch.zeros(len(input_ids), 1, 1, device=input_ids.device))
    start, processors, criteria, config = model.generate(
        input_ids, attention_mask=attention_mask, encoder_outputs=placeholder, custom_generate=capture, **known
    )
    config.num_beam_groups = config.num_beam_groups or 1

    stock_options = foreign + [name for name in _STOCK_SETTINGS if getattr(config, name, None)]
    if config.guidance_scale not in (None, 1):
        stock_options.append("guidance_scale")
    if any(type(criterion) not in (MaxLengthCriteria, EosTokenCriteria) for criterion in criteria):
        stock_options.append("max_time" if config.max_time else "stop_strings")
    if config.do_sample and config.num_beams > 1:
        stock_options.append("do_sample")

    if config.num_beam_groups > 1:
        _check_groups(config, stock_options)
        size = config.num_beams // config.num_beam_groups
        processors = [  # it finds a row's document by the number of beams, and sees one group at a time
            PrefixConstrainedLogitsProcessor(options["prefix_allowed_tokens_fn"], size)
            if type(processor) is PrefixConstrainedLogitsProcessor and options.get("prefix_allowed_tokens_fn")
            else processor
            for processor in processors
        ]
    elif options.get("diversity_penalty"):
        raise InputError("`diversity_penalty` has no effect without `num_beam_groups` above 1.")

    eos = [] if config.eos_token_id is None else config.eos_token_id
    ends = torch.as_tensor(eos, dtype=torch.long, device=input_ids.device).flatten()
    pad = config.pad_token_id if config.pad_token_id is not None else ends[0] if len(ends) else 0
    return Plan(config, start[:: len(start) // len(input_ids)], Rules(processors), ends, int(pad), stock_options)


def _check_groups(config: Any, stock_options: list[str]) -> None:
    if config.num_beams % config.num_beam_groups:
        raise InputError(
            f"`num_beams` ({config.num_beams}) must be a multiple of `num_beam_groups` ({config.num_beam_groups})."
        )
    if not config.diversity_penalty or config.diversity_penalty < 0:
        raise InputError("`num_beam_groups` needs a `diversity_penalty` above 0, or all groups write the same text.")
    if stock_options:
        hint = " `return_dict_in_generate=True` alone gives `sequences_scores`." if config.output_scores else ""
        raise InputError(f"Diverse beam search does not support `{'`, `'.join(stock_options)}`.{hint}")
