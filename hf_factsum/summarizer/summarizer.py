"""The front door for inference."""

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self, overload

import torch

from hf_factsum.errors import InputError
from hf_factsum.extractive.baselines import baseline
from hf_factsum.extractive.loading import TrainedExtractor, is_extractive
from hf_factsum.extractive.selection import Extract, Extractor
from hf_factsum.hardware import default_device, named_device
from hf_factsum.model_files import replacing_model
from hf_factsum.scorers.checker import FactChecker, Verdict
from hf_factsum.scorers.texts import check_summaries
from hf_factsum.seq2seq.input_format import InputFormat, knows_letters
from hf_factsum.seq2seq.models import base_model
from hf_factsum.settings import typed_fields
from hf_factsum.summarizer import folders
from hf_factsum.summarizer.guard import GUARD_THRESHOLD, Guard, Part
from hf_factsum.summarizer.results import Summary, copied
from hf_factsum.summarizer.writer import Writer
from hf_factsum.text.language import check_language
from hf_factsum.text.sentences import Sentences, split
from hf_factsum.training.cards import Card
from hf_factsum.training.decoding import documents_at_a_time
from hf_factsum.training.models import load_summarizer
from hf_factsum.training.publishing import push_model

DEFAULT_MODEL = "google/flan-t5-base"
LOADED_BY_PIPELINE = "_hf_factsum_loaded"  # marks a model whose `name_or_path` holds its other parts
_FOREIGN = "The model lacks letters of this language. Use one that knows it."
_CUT = "The model read only the document's opening."
_LIMITS = {"max_length", "max_new_tokens"}
Texts = Sequence[str | None] | None


class Summarizer:
    """Summarizes texts of any length, and by default returns only what they support. See docs/summarizing.md.

    Args:
        model: An encoder-decoder, an extractive model, a name of either, or `first`, `lead-N`, `textrank` or `oracle`.
        extractor: Picks the sentences that `model` then rewrites. Default: the one that `model` was saved with.
        guard: Off, the result is the model's plain output, unchecked.
        num_candidates: How many summaries the guard chooses from. Default: `num_beams` if that is given, or 16.
        checker: A `FactChecker`, or its options. Unless they set one, the threshold is a strict 0.7.
        num_sentences: With `max_words` and `block_trigrams`, how much an extractor picks.
        input_format: Overrides for the format saved with the model, such as `max_source_tokens`.
        in_parts: Off, the model reads only as much of a document as fits its window, and `note` says so.
        generation: Options for `generate`.
    """

    def __init__(
        self,
        model: Any = DEFAULT_MODEL,
        tokenizer: Any = None,
        *,
        extractor: Any = None,
        guard: bool = True,
        num_candidates: int | None = None,
        checker: FactChecker | Mapping[str, Any] | None = None,
        lang: str | None = None,
        num_sentences: int | None = None,
        max_words: int | None = None,
        block_trigrams: bool | None = None,
        input_format: InputFormat | None = None,
        in_parts: bool = True,
        device: str | torch.device | None = None,
        seed: int = 0,
        **generation: Any,
    ) -> None:
        check_language(lang)
        given = {
            "guard": (guard, bool),
            "num_candidates": (num_candidates, int | None),
            "seed": (seed, int),
            "in_parts": (in_parts, bool),
        }
        for option, (value, kind) in (given | {"input_format": (input_format, InputFormat | None)}).items():
            if not isinstance(value, kind):
                raise InputError(f"`{option}` cannot be {value!r}.")
        self.guard, self.lang, self.device = guard, lang, named_device(device) if device else default_device()
        if not isinstance(checker, FactChecker):
            checker = FactChecker(**typed_fields(FactChecker, {"threshold": GUARD_THRESHOLD, **(checker or {})}))
        if device and not checker.device:
            checker = replace(checker, device=str(device))
        self.checker = replace(checker, lang=lang) if lang else checker
        self.in_parts = in_parts
        self.extractor: Extractor | None = None
        self.writer: Writer | None = None

        if isinstance(model, Extractor) or (isinstance(model, str) and baseline(model)):
            self.extractor = folders.load_extractor(model, self.device)
        elif is_extractive(model):
            self.extractor = TrainedExtractor(model, tokenizer, self.device)
        if self.extractor is None:
            name = base_model(model).name_or_path if isinstance(model, torch.nn.Module) else str(model)
            if isinstance(model, str | Path) or getattr(model, LOADED_BY_PIPELINE, False):
                own_extractor, saved = folders.saved_parts(name, self.device)
                if generation.keys() & _LIMITS or (input_format and input_format.max_target_tokens):
                    saved = {key: value for key, value in saved.items() if key not in _LIMITS}
                extractor, generation = extractor or own_extractor, saved | generation
            self.extractor = folders.load_extractor(extractor, self.device) if extractor else None
            model, tokenizer = load_summarizer(model, tokenizer, self.device)
            self.writer = Writer(
                model, tokenizer, input_format or InputFormat(), generation, guard, num_candidates, seed
            )
        elif unused := [*generation, *["extractor"] * bool(extractor), *["input_format"] * bool(input_format)]:
            raise InputError(f"`{unused[0]}` does not apply: this model picks sentences, and writes none.")

        if self.extractor is not None:
            self.extractor = copy(self.extractor)
            self.extractor.selection = self.extractor.selection.changed(num_sentences, max_words, block_trigrams)
        elif (num_sentences, max_words, block_trigrams) != (None, None, None):
            raise InputError(
                "`num_sentences`, `max_words` and `block_trigrams` are for models that pick sentences. "
                "Limit this one with `max_new_tokens`."
            )

    @classmethod
    def from_pretrained(cls, name_or_path: str | Path = DEFAULT_MODEL, **options: Any) -> Self:
        """From a Hub id, a folder or a baseline's name."""
        return cls(name_or_path, **options)

    @overload
    def __call__(self, texts: str, references: str | None = None, headlines: str | None = None) -> Summary: ...  # type: ignore[overload-overlap]

    @overload
    def __call__(
        self, texts: Sequence[str | None], references: Texts = None, headlines: Texts = None
    ) -> list[Summary]: ...

    def __call__(self, texts: Any, references: Any = None, headlines: Any = None) -> Summary | list[Summary]:
        """A result for a text, or one for each of a list.

        Args:
            references: Only the oracle reads them.
            headlines: Only a model that was trained with headlines reads them.
        """
        if isinstance(texts, str):
            return self([texts], *(None if each is None else [each] for each in (references, headlines)))[0]
        texts = _texts("texts", texts, None)
        others = [
            None if values is None else _texts(name, values, len(texts))
            for name, values in (("references", references), ("headlines", headlines))
        ]
        size, results = self.rows_at_a_time(), []
        for start in range(0, len(texts), size):
            part = slice(start, start + size)
            results += self._summarize(texts[part], *(values and values[part] for values in others))
        return results

    def settings(self) -> Any:
        """All that its results depend on besides the texts, or None if that cannot be known."""
        parts = [part.settings() for part in (self.extractor, self.writer) if part is not None]
        return None if None in parts else [parts, self.lang, self.in_parts, self.guard and self.checker.settings()]

    def rows_at_a_time(self) -> int:
        return documents_at_a_time(self.device)

    def _summarize(self, texts: list[str], references: list[str] | None, headlines: list[str] | None) -> list[Summary]:
        documents = [split(text, self.lang) for text in texts]
        extracts = [Extract(document.spans) for document in documents]
        if self.extractor is not None:
            extracts = self.extractor.extract(documents, references)
        written: dict[int, Summary] = {}
        if self.writer is not None:
            foreign = {row for row, text in enumerate(texts) if not knows_letters(self.writer.tokenizer, text)}
            extracts = [each._replace(note=_FOREIGN) if row in foreign else each for row, each in enumerate(extracts)]
            if not self.in_parts:
                cut = self.writer.shortened(texts) if self.extractor is None else [False] * len(texts)
                extracts = [
                    each._replace(note=each.note or _CUT * long) for each, long in zip(extracts, cut, strict=True)
                ]
            written = self._written(self.writer, documents, extracts, headlines, foreign if self.guard else set())
        results = []
        for row, (document, (spans, note)) in enumerate(zip(documents, extracts, strict=True)):
            sentences = copied(document.text, spans if self.writer is None else [])
            verdict = Verdict.of(sentences) if self.guard else None
            result = written.get(row, Summary("\n".join(each.text for each in sentences), "extracted", verdict))
            if not document.spans:
                note = "The document has no words." if document.text.strip() else "The document is empty."
            if not result.text:
                result, note = replace(result, outcome="empty"), note or "The model wrote nothing."
            results.append(replace(result, note=note, spans=spans if self.extractor else result.spans))
        return results

    def _written(
        self,
        writer: Writer,
        documents: list[Sentences],
        extracts: list[Extract],
        headlines: list[str] | None,
        unread: set[int],
    ) -> dict[int, Summary]:
        by_format: dict[tuple[InputFormat, bool], list[Part]] = {}
        for row, ((text, lang, _), extract) in enumerate(zip(documents, extracts, strict=True)):
            if extract.spans:
                input_format, headline = writer.format_for(lang), headlines[row] if headlines else None
                scattered = self.extractor is not None
                for spans, read in writer.parts(text, extract.spans, scattered, headline, lang, self.in_parts):
                    by_format.setdefault((input_format, lang == "en"), []).append(
                        Part(row, spans, read, self.extractor is not None)
                    )
        for kind, own in by_format.items():
            asked = [part for part in own if part.row not in unread]
            written = writer.write([part.text for part in asked], *kind) if asked else []
            for part, candidates in zip(asked, written, strict=True):
                part.candidates = candidates
        parts = [part for own in by_format.values() for part in own]
        if self.guard:
            return Guard(self.checker, documents).summaries(parts)
        rows: dict[int, list[str]] = {}
        for part in parts:
            rows.setdefault(part.row, []).append(part.candidates[0])
        return {
            row: Summary("\n".join(dict.fromkeys(filter(None, texts))), "unchecked", parts=len(texts))
            for row, texts in rows.items()
        }

    def save_pretrained(self, folder: str | Path) -> None:
        """The models, with their format, selection and generation options. The guard's options are not saved."""
        with replacing_model(Path(folder).expanduser()) as staging:
            folders.save_parts(staging, self.extractor, self.writer)

    def push_to_hub(self, repo_id: str, *, private: bool = True, token: str | None = None) -> str:
        """Uploads what `save_pretrained` writes, with a card, and returns the repo's full id."""
        with TemporaryDirectory() as folder:
            self.save_pretrained(folder)
            return push_model(Path(folder), repo_id, Card(), private=private, token=token)[0]


def _texts(name: str, values: Any, count: int | None) -> list[str]:
    """A missing text is an empty one."""
    if isinstance(values, Mapping) or hasattr(values, "column_names") or hasattr(values, "columns"):
        raise InputError(f"`{name}` must be texts, not a table. Pass one column, as in data['document'].")
    texts = check_summaries(name, values, missing="")
    if count is not None and len(texts) != count:
        raise InputError(f"There are {count} `texts` but {len(texts)} `{name}`.")
    return texts
