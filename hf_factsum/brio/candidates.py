"""BRIO's step 2: the model writes several summaries of each document."""

from operator import add
from pathlib import Path
from typing import Any, Literal, get_args

from datasets import Dataset

from hf_factsum.brio.columns import CANDIDATES, RANKS, SCORES, SUPPORTED
from hf_factsum.brio.grounding import Grounding
from hf_factsum.data.columns import without
from hf_factsum.data.steps import run_step
from hf_factsum.errors import InputError, unknown
from hf_factsum.seq2seq.input_format import InputFormat
from hf_factsum.training.decoding import as_keywords, without_repeats, write_summaries
from hf_factsum.training.models import load_summarizer
from hf_factsum.training.sources import add_seen_source, settle_format

Strategy = Literal["diverse", "grounded", "sampling"]
_FREE, _FREE_EVERY = "_free_candidates", 4  # of grounded candidates, one in this many is left unsteered


def search_options(strategy: str, num_candidates: int, given: dict[str, Any]) -> dict[str, Any]:
    """`generate`'s options for a strategy."""
    given = as_keywords(given)
    if num_candidates < 1:
        raise InputError(f"`num_candidates` must be at least 1, not {num_candidates}.")
    if "num_return_sequences" in given:
        raise InputError("Set `num_candidates`, not `num_return_sequences`.")
    if strategy not in get_args(Strategy):
        raise unknown("candidate strategy", strategy, get_args(Strategy))
    if strategy == "grounded":
        for name in given.keys() & {"num_beams", "num_beam_groups"}:
            raise InputError(f"Grounded candidates have a beam each. Set `num_candidates`, not `{name}`.")
        given |= {"diversity_penalty": 0.0} if num_candidates == 1 else {}
    options: dict[str, Any]
    if given.get("do_sample", strategy == "sampling"):
        # The last two clear a checkpoint's beam settings, which transformers would warn about.
        options = {"do_sample": True, "num_beams": 1, "early_stopping": False, "length_penalty": 1.0}
        options["num_beam_groups"] = 1
    else:
        beams = given.get("num_beams", num_candidates)
        groups = given.get("num_beam_groups", min(beams, num_candidates))
        options = {"do_sample": False, "num_beams": beams, "num_beam_groups": groups}
        options["diversity_penalty"] = 1.0 if groups > 1 else 0.0
    return options | given | {"num_return_sequences": num_candidates}


def generate_candidates(
    model: Any,
    tokenizer: Any,
    data: Dataset,
    num_candidates: int = 16,
    *,
    strategy: Strategy = "diverse",
    input_format: InputFormat | None = None,
    seed: int = 0,
    batch_size: int | None = None,
    document_column: str | None = None,
    summary_column: str | None = None,
    cache_dir: str | Path | None = None,
    **generation_kwargs: Any,
) -> Dataset:
    """Adds `candidates`, and `seen_source`: the part of each document that they were written from.

    Args:
        model: An encoder-decoder, or its name.
        strategy: `diverse` is diverse beam search with one beam a group and a penalty of 1. `grounded` steers
            three quarters of such beams towards the words of the source and of the reference, if there is one.
            `sampling` is seeded for each row, so that its candidates depend on neither its place nor its batch.
        input_format: Overrides for the format saved with the tokenizer, such as `max_source_tokens`.
        batch_size: Documents at a time. By default it follows the free memory. A batch that does not fit is halved.
        cache_dir: Where to save candidates as they come, so that a stopped call continues.
        generation_kwargs: Passed to `generate`. The checkpoint's minimum length applies only if it is given here.
    """
    search_options(strategy, num_candidates, generation_kwargs)
    model, tokenizer = load_summarizer(model, tokenizer)
    input_format = settle_format(model, tokenizer, data, input_format, document_column)
    data = without(data, RANKS, SCORES, SUPPORTED)  # they describe other candidates
    data = add_seen_source(model, tokenizer, data, input_format=input_format, document_column=document_column)

    def write(data: Dataset, column: str, count: int, steering: Grounding | None = None) -> Dataset:
        options = search_options(strategy, count, generation_kwargs)
        return write_summaries(
            model,
            tokenizer,
            data,
            column,
            input_format=input_format,
            options=without_repeats(options) if steering else options,
            name=f"Writing {'grounded ' * bool(steering)}candidates",
            steering=steering,
            seed=seed,
            batch_size=batch_size,
            document_column=document_column,
            summary_column=summary_column,
            cache_dir=cache_dir,
        )

    if strategy != "grounded":
        return write(data, CANDIDATES, num_candidates)
    # The free ones hold the model's own inventions and loops, for the ranking to push down.
    free = num_candidates // _FREE_EVERY
    data = write(data, CANDIDATES, num_candidates - free, Grounding())
    return _joined(write(data, _FREE, free)) if free else data


def _joined(data: Dataset) -> Dataset:
    return run_step(
        data,
        lambda rows, _: {CANDIDATES: list(map(add, rows[CANDIDATES], rows[_FREE]))},
        name="Joining candidates",
        reads={CANDIDATES: CANDIDATES, _FREE: _FREE},
        writes={CANDIDATES: data.data.schema.field(CANDIDATES).type},
        shard_rows=1024,
    ).remove_columns(_FREE)
