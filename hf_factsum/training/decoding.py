"""Writes summaries for a data set: candidates for training, and output to measure."""

from pathlib import Path
from typing import Any

import pyarrow as pa
import torch
from datasets import Dataset

from hf_factsum.checkpoints import fingerprint
from hf_factsum.data.steps import Columns, row_seeds, run_step
from hf_factsum.errors import InputError
from hf_factsum.hardware import batches_by_length, free_memory, run_batches
from hf_factsum.seq2seq.backbone import find_backbone
from hf_factsum.seq2seq.generation import generate
from hf_factsum.seq2seq.input_format import InputFormat, pad_sources
from hf_factsum.seq2seq.models import base_model, evaluating, learns_prompts
from hf_factsum.training.sources import encode_rows, source_columns

# (documents in a shard, hypotheses in a batch). Larger batches are no faster.
_CPU_SIZES, _ACCELERATOR_SIZES = (32, 256), (2048, 8192)


def as_keywords(options: dict[str, Any]) -> dict[str, Any]:
    """With a `generation_config` spelled out, so that no default of ours overrides it."""
    options = dict(options)
    config = options.pop("generation_config", None)
    options = (config.to_diff_dict() if config else {}) | options
    if options.get("return_dict_in_generate"):
        raise InputError("`return_dict_in_generate` does not apply where summaries are returned as text.")
    return options


def decoding_options(model: Any, tokenizer: Any, input_format: InputFormat, given: dict[str, Any]) -> dict[str, Any]:
    """The format's length and language. A checkpoint's minimum length is lifted: it gets filled with guesses."""
    given, options = as_keywords(given), input_format.language_options(model, tokenizer)
    if not given.keys() & {"max_length", "max_new_tokens"} and input_format.max_target_tokens:
        options["max_length"] = input_format.max_target_tokens + 1  # the decoder's start token counts
        options["max_new_tokens"] = None
    if not given.keys() & {"min_length", "min_new_tokens"}:
        options |= {"min_length": 0, "min_new_tokens": None}
    return options | given


def write_summaries(
    model: Any,
    tokenizer: Any,
    data: Dataset,
    column: str,
    *,
    input_format: InputFormat,
    options: dict[str, Any],
    name: str,
    seed: int = 0,
    batch_size: int | None = None,
    document_column: str | None = None,
    cache_dir: str | Path | None = None,
) -> Dataset:
    """Adds `column`: for each row, the list of texts that `generate` returns with `options`."""
    base = base_model(model)
    options = decoding_options(model, tokenizer, input_format, options)
    sampling = _setting(base, options, "do_sample")
    shard_rows, hypotheses = _CPU_SIZES if base.device.type == "cpu" else _ACCELERATOR_SIZES

    def compute(rows: Columns, first_row: int) -> Columns:
        sources = encode_rows(rows, input_format, tokenizer)
        seeds = row_seeds(seed, [source.seen for source in sources])

        def decode(batch: list[int]) -> list[list[str]]:
            inputs = pad_sources([sources[row].ids for row in batch], tokenizer)
            output = generate(model, **inputs, seeds=[seeds[row] for row in batch] if sampling else None, **options)
            texts = decode_texts(tokenizer, output)
            each = len(texts) // len(batch)
            return [texts[start : start + each] for start in range(0, len(texts), each)]

        lengths = [len(source.ids) for source in sources]
        size = batch_size or _documents_that_fit(model, options, max(lengths), hypotheses)
        summaries = run_batches(
            decode,
            batches_by_length(lengths, size * max(lengths), size),
            lambda row: f"Row {first_row + row} does not fit alone. Lower `max_source_tokens` or `num_candidates`.",
        )
        return {column: summaries}

    def settings() -> Any:
        if not all(isinstance(value, int | float | str | list | None) for value in options.values()):
            return None  # a function or a processor: nothing says when it has changed
        if "logits_processor" in options or "stopping_criteria" in options or learns_prompts(model):
            return None
        device = base.device.type
        precision = str(torch.get_autocast_dtype(device)) if torch.is_autocast_enabled(device) else None
        return [fingerprint(base, tokenizer), precision, vars(input_format), options, seed]

    with evaluating(model):
        return run_step(
            data,
            compute,
            name=name,
            reads=source_columns(data, input_format, document_column),
            writes={column: pa.large_list(pa.large_string())},
            shard_rows=max(shard_rows, batch_size or 0),
            settings=settings,
            cache_dir=cache_dir,
        )


def decode_texts(tokenizer: Any, ids: Any) -> list[str]:
    texts = tokenizer.batch_decode(ids, skip_special_tokens=True, clean_up_tokenization_spaces=False)
    return [text.strip() for text in texts]


def _setting(model: Any, options: dict[str, Any], name: str) -> Any:
    return options.get(name, getattr(model.generation_config, name))


def _documents_that_fit(model: Any, options: dict[str, Any], source_tokens: int, max_hypotheses: int) -> int:
    """An estimate that fills half of the free memory. A batch that still does not fit is halved."""
    base = base_model(model)
    config = base.config.get_text_config(decoder=True)
    slots = max(_setting(base, options, "num_beams") or 1, _setting(base, options, "num_return_sequences") or 1)
    length = _setting(base, options, "max_new_tokens") or _setting(base, options, "max_length")
    entries = source_tokens * (1 if find_backbone(model) else 2 * slots) + slots * length
    device = base.device.type
    dtype = torch.get_autocast_dtype(device) if torch.is_autocast_enabled(device) else base.dtype
    caches = 2 * config.num_hidden_layers * config.hidden_size * dtype.itemsize * entries
    scores = 3 * 4 * slots * config.vocab_size
    return max(1, min(max_hypotheses // slots, free_memory(base.device) // 2 // (caches + scores)))
