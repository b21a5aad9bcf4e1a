"""An encoder-decoder as a source of summaries: of any length of text, and with the most likely first."""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import replace
from functools import cached_property
from itertools import accumulate, islice, pairwise
from math import ceil
from pathlib import Path
from typing import Any

import numpy as np
import torch

from hf_factsum.brio.candidates import search_options
from hf_factsum.checkpoints import save_pretrained
from hf_factsum.errors import InputError
from hf_factsum.hardware import fast_precision, run_batches
from hf_factsum.rewrite.pairs import as_extract
from hf_factsum.seq2seq.input_format import InputFormat, Source, language_codes, pad_rows, pad_sources
from hf_factsum.seq2seq.likelihood import IGNORED, token_log_probs
from hf_factsum.seq2seq.models import base_model, evaluating, learns_prompts, max_positions
from hf_factsum.summarizer.known_names import KnownNames, Vocabulary
from hf_factsum.text.sentences import Span, split
from hf_factsum.text.words import words
from hf_factsum.training.adapters import merge_adapter
from hf_factsum.training.decoding import (
    as_keywords,
    check_generation,
    decoding_options,
    decoding_settings,
    generate_texts,
    source_batches,
    with_processor,
    without_repeats,
)
from hf_factsum.training.models import make_savable

# T5's tokenizer states 512, but the model has no positions to run out of, and two parts read worse than one.
_WINDOW_WITHOUT_POSITIONS = 1024
_USUAL_CANDIDATES = 16
_OF_THE_GUARD = ("num_beam_groups", "diversity_penalty")
_SLACK = 1.1  # parts are cut by characters and at sentences, so they come out uneven in tokens


class Writer:
    def __init__(
        self,
        model: Any,
        tokenizer: Any,
        input_format: InputFormat,
        generation: dict[str, Any],
        checked: bool,
        num_candidates: int | None,
        seed: int,
    ) -> None:
        """Unless `checked`, it gives the model's plain output."""
        self.model, self.tokenizer, self.seed = model, tokenizer, seed
        self._usual_lang = getattr(tokenizer, "src_lang", None)
        self.generation, self.checked = as_keywords(generation), checked
        window = None if max_positions(model, "encoder") else _WINDOW_WITHOUT_POSITIONS
        given = input_format.over(InputFormat.saved_in(model, tokenizer)).over(InputFormat(max_source_tokens=window))
        self.input_format = given.completed(model, tokenizer)
        if self.generation.get("num_return_sequences", 1) != 1:
            raise InputError("A summarizer returns one summary. To check more, raise `num_candidates`.")
        if not isinstance(self.generation.get("num_beams", 1), int):
            raise InputError(f"`num_beams` must be a whole number, not {self.generation['num_beams']!r}.")
        self._search = self._candidate_search(num_candidates) if checked else self.generation
        check_generation(model, tokenizer, self.input_format, self._search)

    def _candidate_search(self, count: int | None) -> dict[str, Any]:
        given = {key: value for key, value in self.generation.items() if key != "num_return_sequences"}
        if count is None:
            count = given["num_beams"] if given.get("num_beams", 1) > 1 else _USUAL_CANDIDATES
        if given.get("num_beams", count) < count:
            del given["num_beams"]
        return search_options("diverse", count, without_repeats(given))

    def format_for(self, lang: str) -> InputFormat:
        """A model with language tokens and no language of its own writes in each document's, if it can."""
        if self.input_format.lang or not language_codes(self.tokenizer):
            return self.input_format
        codes = [code for code in language_codes(self.tokenizer) if code.split("_")[0] == lang]
        return replace(self.input_format, lang=codes[0] if codes else self._usual_lang)

    def save(self, folder: Path) -> dict[str, Any]:
        """Saves the model whole, set to decode as it does here without the guard, and returns the options given."""
        options = {name: value for name, value in self.generation.items() if name not in _OF_THE_GUARD}
        for name in [
            name for name, value in options.items() if not isinstance(value, int | float | str | list | None)
        ]:
            raise InputError(f"The option `{name}` cannot be saved. Build the summarizer without it to save it.")
        mergeable = hasattr(self.model, "merge_and_unload") and not learns_prompts(self.model)
        model, tokenizer = merge_adapter(deepcopy(self.model)) if mergeable else self.model, deepcopy(self.tokenizer)
        base = base_model(model)
        configs = base.config, base.generation_config
        base.config, base.generation_config = deepcopy(configs)
        try:
            base.generation_config.update(**decoding_options(base, tokenizer, self.input_format, options))
            make_savable(base.generation_config)
            self.input_format.save_in(base, tokenizer)
            save_pretrained(folder, model, tokenizer)
        finally:
            base.config, base.generation_config = configs
        return options

    def settings(self) -> Any:
        with fast_precision(self.model):
            return decoding_settings(self.model, self.tokenizer, self.input_format, self._search, self.seed)

    def shortened(self, texts: Sequence[str]) -> list[bool]:
        return [source.shortened for source in self.input_format.encode_sources(self.tokenizer, texts)]

    def parts(
        self, text: str, spans: list[Span], scattered: bool, headline: str | None, lang: str, divide: bool = True
    ) -> Iterator[tuple[list[Span], str]]:
        """The sentences in runs of about equal size that fit the model's window, each with the text to read."""
        input_format, (start, end) = self.format_for(lang), (spans[0].start, spans[-1].end)
        body = as_extract([text[left:right] for left, right in spans]) if scattered else text[start:end]
        whole = input_format.source_text(body, headline)
        [source] = input_format.encode_sources(self.tokenizer, [whole])
        seen = len(source.seen) - (len(whole) - len(body))
        if not (divide and source.shortened):
            yield spans, whole
            return
        if seen <= 0 or end - start < 2:
            raise InputError(
                f"The model's window has no room for any text of {whole[:60]!r}. Raise `max_source_tokens`."
            )
        if len(spans) == 1:  # a sentence that is longer than the window
            space = text.rfind(" ", start + 1, start + seen + 1)
            cut = space if space > 0 else start + min(seen, end - start - 1)
            spans = [Span(start, cut), Span(cut + (space > 0), end)]
        count = ceil(_SLACK * len(body) / seen)
        ends = list(accumulate(span.end - span.start for span in spans))
        edges = np.searchsorted(ends, np.arange(1, count) * ends[-1] / count, "right").clip(1, len(spans) - 1)
        for left, right in pairwise(sorted({0, *edges.tolist(), len(spans)})):
            yield from self.parts(text, spans[left:right], scattered, headline, lang)

    def write(self, texts: Sequence[str], input_format: InputFormat, english: bool = False) -> list[list[str]]:
        """For each text, its summaries."""
        sources = input_format.encode_sources(self.tokenizer, texts)
        options = decoding_options(self.model, self.tokenizer, input_format, self._search)
        limit = options.get("max_new_tokens") or options["max_length"] - 1

        def work(batch: list[int]) -> list[list[str]]:
            own = [sources[row] for row in batch]
            steers = self.checked and english  # where names inflect, their first token can change too
            search = with_processor(options, KnownNames(self._vocabulary, own)) if steers else options
            written = generate_texts(self.model, self.tokenizer, own, search, self.seed)
            if not self.checked:
                return written
            finished = [[self._finished(text, limit) for text in candidates] for candidates in written]
            return self._by_likelihood(own, finished, input_format)

        with torch.no_grad(), evaluating(self.model), fast_precision(self.model):
            batches = source_batches(self.model, sources, options)
            return run_batches(work, batches, lambda _: "Lower `max_source_tokens` or `num_candidates`.")

    @cached_property
    def _vocabulary(self) -> Vocabulary:
        return Vocabulary(self.tokenizer, len(base_model(self.model).get_output_embeddings().weight))

    def _finished(self, text: str, limit: int) -> str:
        """Without a last sentence that the token limit broke off, unless it is the only one."""
        if (
            text.rstrip("\"'”“’)")[-1:] in ".!?"
            or len(self.tokenizer(text_target=text, verbose=False)["input_ids"]) < limit
        ):
            return text
        spans = split(text).spans
        return text[: spans[-2].end] if len(spans) > 1 else text

    def _by_likelihood(
        self, sources: list[Source], written: list[list[str]], input_format: InputFormat
    ) -> list[list[str]]:
        """By mean log-probability of a token. The search's own scores hold its diversity penalty."""
        groups = [[text for text in dict.fromkeys(texts) if words(text)] or [""] for texts in written]
        device = base_model(self.model).device
        labels = input_format.encode_targets(self.tokenizer, [text for texts in groups for text in texts])
        inputs = pad_sources([source.ids for source in sources], self.tokenizer)
        rows = torch.tensor([row for row, texts in enumerate(groups) for _ in texts])
        tensors = (*inputs.values(), pad_rows(labels, IGNORED), rows)
        sums = token_log_probs(self.model, *(tensor.to(device) for tensor in tensors)).label.sum(1).tolist()
        means = iter(total / len(ids) for total, ids in zip(sums, labels, strict=True))
        scored = [dict(zip(texts, islice(means, len(texts)), strict=True)) for texts in groups]
        return [sorted(scores, key=scores.__getitem__, reverse=True) for scores in scored]
