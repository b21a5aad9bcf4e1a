"""The fact checker: finds the evidence for each summary sentence, then asks whether it entails the sentence."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from hf_factsum.errors import InputError
from hf_factsum.scorers.base import Group, per_pair
from hf_factsum.scorers.calibration import Panel, choose_panel
from hf_factsum.scorers.claims import Claim, SourceReader
from hf_factsum.scorers.encoders import ModelScorer
from hf_factsum.scorers.entailment import Entailment, Judgement, load_classifier
from hf_factsum.scorers.texts import SOURCES, check_summaries, check_targets
from hf_factsum.scorers.thresholds import best_threshold, check_threshold, require_both_labels
from hf_factsum.settings import read_settings, typed_fields, write_settings
from hf_factsum.text.language import check_language, detect_language
from hf_factsum.text.sentences import Span

_GROUPS_AT_A_TIME = 512


@dataclass(frozen=True)
class SentenceVerdict:
    text: str
    score: float
    supported: bool
    contradicted: bool  # the evidence says otherwise, rather than nothing
    evidence: list[Span]  # in the source: the passages that support or contradict it, or come nearest
    unsupported_spans: list[Span]  # in `text`: names, numbers and dates that the source does not have


@dataclass(frozen=True)
class Verdict:
    """A summary is as good as its weakest sentence. One with no words scores 0."""

    score: float
    supported: bool
    sentences: list[SentenceVerdict]

    @classmethod
    def of(cls, sentences: list[SentenceVerdict]) -> "Verdict":
        score = min((each.score for each in sentences), default=0.0)
        return cls(score, bool(sentences) and all(each.supported for each in sentences), sentences)

    def at(self, threshold: float) -> "Verdict":
        """The same scores under another threshold."""
        passes = [(each, each.score >= threshold) for each in self.sentences]
        return self.of([replace(each, supported=ok, contradicted=each.contradicted and not ok) for each, ok in passes])


@dataclass
class FactChecker(ModelScorer):
    """The scorer `factsum`: the probability that the source supports the summary's weakest sentence.

    Attributes:
        lang: The sources' language, detected for each one by default.
        fast: Asks only one base-size model.
        model: Any NLI checkpoint, to be asked alone. The score is then its own probability.
        threshold: The score from which a sentence counts as supported.
        entailment_label: For a `model` whose labels do not say which one it is.
    """

    lang: str | None = None
    fast: bool = False
    model: str | None = None
    threshold: float = 0.5
    entailment_label: str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        check_threshold(self.threshold)
        check_language(self.lang)
        self.keys = ("factsum", "supported")
        self._models: dict[str, Entailment] = {}

    def settings(self) -> Any:
        if self.model:
            return [super().settings(), self._entailment(self.model).encoder.fingerprint]
        # The default models load only when a source needs them, so they stand here by name.
        return [super().settings(), [asdict(choose_panel(lang, None, self.fast)) for lang in ("en", "cs")]]

    def rows_at_a_time(self) -> int:
        return super().rows_at_a_time() // (1 if self.fast or self.model else 4)  # so that progress shows soon

    def check(self, source: str, summary: str) -> Verdict:
        if not (isinstance(source, str) and isinstance(summary, str) and source.strip()):
            raise InputError("`source` and `summary` must be texts, and `source` not empty.")
        return self.check_many([source], [summary])[0]

    def check_many(self, sources: Sequence[str], summaries: Sequence[str]) -> list[Verdict]:
        """Faster than `check` in a loop: it works in batches, and reads each source once."""
        summaries = check_summaries("summaries", summaries)
        sources = check_targets(SOURCES, sources, summaries)
        return per_pair(sources, summaries, self._verdicts)

    def with_fitted_threshold(self, scores: Sequence[float], labels: Sequence[float]) -> Self:
        """A copy whose threshold gives these scores the best balanced accuracy. A label of 1 means supported."""
        require_both_labels(labels)
        if len(scores) != len(labels):
            raise InputError(f"There are {len(scores)} `scores` but {len(labels)} `labels`.")
        return replace(self, threshold=best_threshold(np.asarray(scores), np.asarray(labels)))

    def save_settings(self, path: str | Path) -> None:
        settings = {name: value for name, value in asdict(self).items() if name not in ("dtype", "device")}
        write_settings(Path(path), settings)

    @classmethod
    def load_settings(cls, path: str | Path) -> Self:
        return cls(**typed_fields(cls, read_settings(Path(path))))

    def score_groups(self, groups: list[Group]) -> Iterator[Sequence[float]]:
        return ((verdict.score, float(verdict.supported)) for verdict in self._verdicts(groups))

    def judge(self, groups: list[Group]) -> list[tuple[Panel, list[tuple[Claim, list[Judgement]]]]]:
        """For each summary, its claims and the models' answers. A copied claim, or one without evidence, has none."""
        summaries, hearings = [], []
        for group in groups:
            source = SourceReader(group.target, self.lang or detect_language(group.target))
            panel = choose_panel(source.lang, self.model, self.fast)
            for claims in map(source.claims, group.summaries):
                own: list[tuple[Claim, list[Judgement]]] = [(claim, []) for claim in claims]
                summaries.append((panel, own))
                hearings += [(source, panel, *each) for each in own if each[0].evidence and not each[0].copied]
        while hearings:
            asked: dict[str, list[tuple[tuple[str, str], list[Judgement]]]] = defaultdict(list)
            for source, panel, claim, answers in hearings:
                model, premise = panel.readers[len(answers)]
                asked[model].append((source.pair(claim, getattr(claim, premise)), answers))
            for model, questions in asked.items():
                given = self._entailment(model)([pair for pair, _ in questions])
                for (_, answers), answer in zip(questions, given, strict=True):
                    answers.append(answer)
            hearings = [each for each in hearings if each[1].goes_on(*each[2:])]
        return summaries

    def _verdicts(self, groups: list[Group]) -> Iterator[Verdict]:
        for start in range(0, len(groups), _GROUPS_AT_A_TIME):
            for panel, claims in self.judge(groups[start : start + _GROUPS_AT_A_TIME]):
                yield Verdict.of([self._sentence(panel, *each) for each in claims])

    def _sentence(self, panel: Panel, claim: Claim, judgements: list[Judgement]) -> SentenceVerdict:
        score = panel.probability(claim, judgements) if judgements else float(claim.copied)
        supported = score >= self.threshold
        contradicted = bool(judgements) and not supported and judgements[0].contradiction > 0.5
        return SentenceVerdict(claim.text, score, supported, contradicted, claim.evidence, claim.missing)

    def _entailment(self, name: str) -> Entailment:
        if name not in self._models:
            self._models[name] = Entailment(self.load(load_classifier, name), self.model and self.entailment_label)
        return self._models[name]
