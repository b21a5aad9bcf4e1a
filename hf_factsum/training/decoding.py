"""Writes summaries for a data set: candidates for training, and output to measure."""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import pyarrow as pa
import torch
from datasets import Dataset

from hf_factsum.data.columns import SUMMARY, dataset_columns, require_text
from hf_factsum.data.steps import Columns, row_seeds, run_step
from hf_factsum.errors import InputError
from hf_factsum.fingerprint import fingerprint
from hf_factsum.hardware import batches_by_length, free_memory, run_batches
from hf_factsum.seq2seq.backbone import find_backbone
from hf_factsum.seq2seq.generation import generate
from hf_factsum.seq2seq.input_format import InputFormat, Source, pad_sources
from hf_factsum.seq2seq.models import base_model, evaluating, learns_prompts
from hf_factsum.seq2seq.plan import make_plan
from hf_factsum.seq2seq.rules import NoRepeatedPhrases
from hf_factsum.training.sources import encode_rows, source_columns

_CPU_HYPOTHESES, _ACCELERATOR_HYPOTHESES = 256, 8192  # larger batches are no faster
NO_REPEATS = "no_repeated_phrases"  # an option besides those of `generate`
Steering = Callable[[Any, InputFormat, Sequence[Source], Sequence[str | None]], Any]


def as_keywords(options: dict[str, Any]) -> dict[str, Any]:
    """With a `generation_config` spelled out, so that no default of ours overrides it."""
    options = dict(options)
    config = options.pop("generation_config", None)
    options = (config.to_diff_dict() if config else {}) | options
    if options.get("return_dict_in_generate"):
        raise InputError("`return_dict_in_generate` does not apply where summaries are returned as text.")
    return options


def without_repeats(options: dict[str, Any]) -> dict[str, Any]:
    """With `NoRepeatedPhrases` in place of the checkpoint's rule, unless they have one of their own."""
    return {"no_repeat_ngram_size": 0, NO_REPEATS: "no_repeat_ngram_size" not in options} | options


def decoding_options(model: Any, tokenizer: Any, input_format: InputFormat, given: dict[str, Any]) -> dict[str, Any]:
    """The format's length and language. A checkpoint's minimum length is lifted: it gets filled with guesses."""
    given, options = as_keywords(given), input_format.language_options(model, tokenizer)
    if not given.keys() & {"max_length", "max_new_tokens"} and input_format.max_target_tokens:
        options["max_length"] = input_format.max_target_tokens + 1  # the decoder's start token counts
    if "max_length" in options | given:  # or a checkpoint's own would win
        options["max_new_tokens"] = None
    elif given.get("max_new_tokens"):  # or transformers would warn that it overrides the checkpoint's limit
        options["max_length"] = None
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
    steering: Steering | None = None,
    seed: int = 0,
    batch_size: int | None = None,
    document_column: str | None = None,
    summary_column: str | None = None,
    cache_dir: str | Path | None = None,
) -> Dataset:
    """Adds `column`: for each row, the list of texts that `generate` returns with `options`.

    `steering` makes a logits processor for a batch's sources and references. Its `repr` must hold all its settings.
    """
    base, reads = base_model(model), source_columns(data, input_format, document_column)
    options = decoding_options(model, tokenizer, input_format, options)
    if steering and (
        references := dataset_columns(data, document=document_column, summary=summary_column).get(SUMMARY)
    ):
        require_text(data, references, optional=True)
        reads[SUMMARY] = references

    def settings() -> Any:
        known = decoding_settings(model, tokenizer, input_format, options, seed)
        return known and [known, repr(steering)]

    def compute(rows: Columns, first_row: int) -> Columns:
        sources = encode_rows(rows, input_format, tokenizer)
        advice = "Row {} does not fit alone. Lower `max_source_tokens` or `num_candidates`."

        def work(batch: list[int]) -> list[list[str]]:
            own, search = [sources[row] for row in batch], options
            if steering:
                texts = [rows[SUMMARY][row] if SUMMARY in rows else None for row in batch]
                search = with_processor(options, steering(tokenizer, input_format, own, texts))
            return generate_texts(model, tokenizer, own, search, seed)

        batches = source_batches(model, sources, options, batch_size)
        return {column: run_batches(work, batches, lambda row: advice.format(first_row + row))}

    with evaluating(model):
        return run_step(
            data,
            compute,
            name=name,
            reads=reads,
            writes={column: pa.large_list(pa.large_string())},
            shard_rows=max(documents_at_a_time(base.device), batch_size or 0),
            settings=settings,
            cache_dir=cache_dir,
        )


def with_processor(options: dict[str, Any], processor: Any) -> dict[str, Any]:
    return options | {"logits_processor": [*options.get("logits_processor", ()), processor]}


def decoding_settings(
    model: Any, tokenizer: Any, input_format: InputFormat, options: dict[str, Any], seed: int
) -> Any:
    """All that summaries depend on besides their sources, or None if that cannot be known."""
    base = base_model(model)
    if not all(isinstance(value, int | float | str | list | None) for value in options.values()):
        return None  # a function or a processor: nothing says when it has changed
    if "logits_processor" in options or "stopping_criteria" in options or learns_prompts(model):
        return None
    device = base.device.type
    precision = str(torch.get_autocast_dtype(device)) if torch.is_autocast_enabled(device) else None
    draws = seed if _setting(base, options, "do_sample") else None
    return [fingerprint(base, tokenizer), precision, vars(input_format), options, draws]


def documents_at_a_time(device: torch.device) -> int:
    """How many a data step summarizes before it saves and shows progress."""
    return 32 if device.type == "cpu" else 2048


def source_batches(
    model: Any, sources: Sequence[Source], options: dict[str, Any], size: int | None = None
) -> Iterator[list[int]]:
    lengths = [len(source.ids) for source in sources]
    size = size or _documents_that_fit(model, options, max(lengths))
    return batches_by_length(lengths, size * max(lengths), size)


def generate_texts(
    model: Any, tokenizer: Any, sources: Sequence[Source], options: dict[str, Any], seed: int
) -> list[list[str]]:
    """For each source of one batch, the texts that `generate` returns."""
    sampling = _setting(base_model(model), options, "do_sample")
    seeds = row_seeds(seed, [source.seen for source in sources]) if sampling else None
    if (options := dict(options)).pop(NO_REPEATS, False):
        options = with_processor(options, NoRepeatedPhrases(_word_starts(tokenizer).to(base_model(model).device)))
    output = generate(model, **pad_sources([source.ids for source in sources], tokenizer), seeds=seeds, **options)
    texts, each = decode_texts(tokenizer, output), len(output) // len(sources)
    return [texts[start : start + each] for start in range(0, len(texts), each)]


@lru_cache(maxsize=4)
def _word_starts(tokenizer: Any) -> torch.Tensor:
    """However a tokenizer marks them, such a token said twice has a space in between."""
    twice = [[token, token] for token in range(len(tokenizer))]
    texts = tokenizer.batch_decode(twice, skip_special_tokens=True, clean_up_tokenization_spaces=False)
    return torch.tensor([any(map(str.isspace, text)) for text in texts])


def check_generation(model: Any, tokenizer: Any, input_format: InputFormat, options: dict[str, Any]) -> None:
    base, options = base_model(model), {name: value for name, value in options.items() if name != NO_REPEATS}
    one_token = torch.ones(1, 1, dtype=torch.long, device=base.device)
    try:
        make_plan(base, one_token, one_token, decoding_options(model, tokenizer, input_format, options))
    except (TypeError, ValueError) as error:
        raise InputError(f"The generation options do not work: {error}") from error


def decode_texts(tokenizer: Any, ids: Any) -> list[str]:
    texts = tokenizer.batch_decode(ids, skip_special_tokens=True, clean_up_tokenization_spaces=False)
    return [text.strip() for text in texts]


def _setting(model: Any, options: dict[str, Any], name: str) -> Any:
    return options.get(name, getattr(model.generation_config, name))


def _documents_that_fit(model: Any, options: dict[str, Any], source_tokens: int) -> int:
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
    max_hypotheses = _CPU_HYPOTHESES if device == "cpu" else _ACCELERATOR_HYPOTHESES
    return max(1, min(max_hypotheses // slots, free_memory(base.device) // 2 // (caches + scores)))
