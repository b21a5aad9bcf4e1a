"""The fact checker: finds the evidence for each summary sentence, then asks whether it entails the sentence."""

import json
import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from hf_factsum.data.files import write_text
from hf_factsum.errors import InputError
from hf_factsum.scorers.base import SOURCES, Group, check_texts, per_pair
from hf_factsum.scorers.encoders import ModelScorer
from hf_factsum.scorers.entailment import Entailment, load_classifier
from hf_factsum.scorers.evidence import SourceIndex
from hf_factsum.scorers.thresholds import best_threshold
from hf_factsum.settings import typed_fields
from hf_factsum.text.details import Details
from hf_factsum.text.language import detect_language
from hf_factsum.text.sentences import Span, sentence_spans
from hf_factsum.text.words import plain

ENGLISH_MODEL = "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli"
MULTILINGUAL_MODEL = "MoritzLaurer/mDeBERTa-v3-base-xnli-multilingual-nli-2mil7"
_GROUPS_AT_A_TIME = 512
_VERSION = 1  # of saved settings


@dataclass(frozen=True)
class SentenceVerdict:
    text: str
    score: float
    supported: bool
    contradicted: bool  # the evidence says otherwise, rather than nothing
    evidence: list[Span]  # in the source: the passages that it was checked against
    unsupported_spans: list[Span]  # in `text`: names, numbers and dates that the source does not have


@dataclass(frozen=True)
class Verdict:
    """A summary is as good as its weakest sentence. One with no words scores 0."""

    score: float
    supported: bool
    sentences: list[SentenceVerdict]

    def at(self, threshold: float) -> "Verdict":
        """The same scores under another threshold."""
        sentences = [replace(each, supported=each.score >= threshold) for each in self.sentences]
        return Verdict(self.score, self.score >= threshold, sentences)


def require_both_labels(labels: Sequence[float]) -> None:
    if set(labels) != {0, 1}:
        raise InputError("Fitting a threshold needs labels of 1 (supported) and 0 (not), and some of each.")


@dataclass
class FactChecker(ModelScorer):
    """The scorer `factsum`: the probability that the source entails the summary's weakest sentence.

    Attributes:
        lang: The sources' language, detected for each one by default.
        model: Any NLI checkpoint. The default is an English model for English and a multilingual one otherwise.
        threshold: The score from which a sentence counts as supported.
        evidence: How many source sentences each summary sentence is checked against.
    """

    lang: str | None = None
    model: str | None = None
    threshold: float = 0.5
    evidence: int = 4

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 0 < self.threshold <= 1 or self.evidence < 1:
            raise InputError("`threshold` must be above 0 and at most 1, and `evidence` at least 1.")
        self.keys = ("factsum", "supported")
        self._models: dict[str, Entailment] = {}

    def settings(self) -> Any:
        # The default models load only when a source needs them, so they stand here by name.
        weights = self._entailment(self.model).encoder.fingerprint if self.model else None
        return [super().settings(), weights or [ENGLISH_MODEL, MULTILINGUAL_MODEL]]

    def check(self, source: str, summary: str) -> Verdict:
        if not (isinstance(source, str) and isinstance(summary, str) and source.strip()):
            raise InputError("`source` and `summary` must be texts, and `source` not empty.")
        return self._check([Group(source, [summary])])[0]

    def check_many(self, sources: Sequence[str], summaries: Sequence[str]) -> list[Verdict]:
        """Faster than `check` in a loop: it works in batches, and reads each source once."""
        summaries = check_texts("summaries", summaries, None, blank=True)
        sources = check_texts(SOURCES, sources, len(summaries), blank=False)
        return per_pair(sources, summaries, self._verdicts)

    def with_fitted_threshold(self, scores: Sequence[float], labels: Sequence[float]) -> Self:
        """A copy whose threshold gives these scores the best balanced accuracy. A label of 1 means supported."""
        require_both_labels(labels)
        if len(scores) != len(labels):
            raise InputError(f"There are {len(scores)} `scores` but {len(labels)} `labels`.")
        return replace(self, threshold=best_threshold(np.asarray(scores), np.asarray(labels)))

    def save_settings(self, path: str | Path) -> None:
        settings = {name: value for name, value in asdict(self).items() if name not in ("dtype", "device")}
        write_text(Path(path), json.dumps({"version": _VERSION, **settings}, indent=2) + "\n")

    @classmethod
    def load_settings(cls, path: str | Path) -> Self:
        try:
            settings = dict(json.loads(Path(path).read_bytes()))
        except (ValueError, TypeError) as error:
            raise InputError(f"{path} does not hold a checker's settings: {error}") from error
        if settings.pop("version", _VERSION) != _VERSION:
            raise InputError(f"{path} was saved by a newer hf_factsum. Upgrade to load it.")
        return cls(**typed_fields(cls, settings))

    def score_groups(self, groups: list[Group]) -> Iterator[Sequence[float]]:
        return ((verdict.score, float(verdict.supported)) for verdict in self._verdicts(groups))

    def _verdicts(self, groups: list[Group]) -> Iterator[Verdict]:
        for start in range(0, len(groups), _GROUPS_AT_A_TIME):
            yield from self._check(groups[start : start + _GROUPS_AT_A_TIME])

    def _check(self, groups: list[Group]) -> list[Verdict]:
        pairs: dict[str, list[tuple[str, str]]] = {}  # for each model
        summaries: list[tuple[str, Details, list[tuple[str, list[Span]]]]] = []
        for group in groups:
            lang = self.lang or detect_language(group.target)
            model = self.model or (ENGLISH_MODEL if lang == "en" else MULTILINGUAL_MODEL)
            index, details = SourceIndex(group.target, lang), Details(group.target, lang)
            for summary in group.summaries:
                claims = [summary[start:end] for start, end in sentence_spans(summary, lang)]
                found = [(claim, sorted(index.evidence(claim, self.evidence))) for claim in claims]
                pairs.setdefault(model, []).extend((index.premise(spans), plain(claim)) for claim, spans in found)
                summaries.append((model, details, found))

        scores = {model: iter(self._entailment(model)(asked)) for model, asked in pairs.items() if asked}
        verdicts = []
        for model, details, found in summaries:
            sentences = []
            for claim, spans in found:
                judgement = next(scores[model])
                score = bool(spans) / (1 + math.exp(-judgement.log_odds))
                supported, contradicted = score >= self.threshold, judgement.contradiction > 0.5
                sentences.append(SentenceVerdict(claim, score, supported, contradicted, spans, details.missing(claim)))
            weakest = min((sentence.score for sentence in sentences), default=0.0)
            verdicts.append(Verdict(weakest, weakest >= self.threshold, sentences))
        return verdicts

    def _entailment(self, name: str) -> Entailment:
        if name not in self._models:
            self._models[name] = Entailment(self.load(load_classifier, name))
        return self._models[name]
