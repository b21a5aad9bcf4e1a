"""The fact checker: finds the evidence for each summary sentence, then asks whether it entails the sentence."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from hf_factsum.errors import InputError
from hf_factsum.scorers.base import Group
from hf_factsum.scorers.encoders import ModelScorer
from hf_factsum.scorers.entailment import Entailment, load_classifier
from hf_factsum.scorers.evidence import SourceIndex, plain
from hf_factsum.text.language import detect_language
from hf_factsum.text.sentences import Span, sentence_spans

ENGLISH_MODEL = "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli"
MULTILINGUAL_MODEL = "MoritzLaurer/mDeBERTa-v3-base-xnli-multilingual-nli-2mil7"
_GROUPS_AT_A_TIME = 512


@dataclass(frozen=True)
class SentenceVerdict:
    text: str
    score: float
    supported: bool
    evidence: list[Span]  # the passages of the source that it was checked against


@dataclass(frozen=True)
class Verdict:
    """A summary is as good as its weakest sentence. One with no words scores 0."""

    score: float
    supported: bool
    sentences: list[SentenceVerdict]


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

    def score_groups(self, groups: list[Group]) -> Iterator[Sequence[float]]:
        for start in range(0, len(groups), _GROUPS_AT_A_TIME):
            for verdict in self._check(groups[start : start + _GROUPS_AT_A_TIME]):
                yield verdict.score, float(verdict.supported)

    def _check(self, groups: list[Group]) -> list[Verdict]:
        pairs: dict[str, list[tuple[str, str]]] = {}  # for each model
        summaries: list[tuple[str, list[tuple[str, list[Span]]]]] = []
        for group in groups:
            lang = self.lang or detect_language(group.target)
            model = self.model or (ENGLISH_MODEL if lang == "en" else MULTILINGUAL_MODEL)
            index = SourceIndex(group.target, lang)
            for summary in group.summaries:
                claims = [summary[start:end] for start, end in sentence_spans(summary, lang)]
                found = [(claim, sorted(index.evidence(claim, self.evidence))) for claim in claims]
                pairs.setdefault(model, []).extend((index.premise(spans), plain(claim)) for claim, spans in found)
                summaries.append((model, found))

        scores = {model: iter(self._entailment(model)(asked)) for model, asked in pairs.items() if asked}
        verdicts = []
        for model, found in summaries:
            sentences = []
            for claim, spans in found:
                score = next(scores[model]) * bool(spans)
                sentences.append(SentenceVerdict(claim, score, score >= self.threshold, spans))
            weakest = min((sentence.score for sentence in sentences), default=0.0)
            verdicts.append(Verdict(weakest, weakest >= self.threshold, sentences))
        return verdicts

    def _entailment(self, name: str) -> Entailment:
        if name not in self._models:
            self._models[name] = Entailment(self.load(load_classifier, name))
        return self._models[name]
