"""What turns a scorer into an `evaluate` module."""

from collections.abc import Hashable
from importlib import resources
from statistics import fmean
from typing import Any

import datasets
import evaluate

from hf_factsum.errors import InputError
from hf_factsum.model_files import local_revision
from hf_factsum.scorers.base import Scorer
from hf_factsum.scorers.registry import get_scorer, scorer_options
from hf_factsum.scorers.texts import REFERENCES, SOURCES, check_references, check_summaries, check_targets


class ScorerMetric(evaluate.Metric):
    """Subclasses name a scorer, whose card is `cards/NAME.md`, and what it scores against."""

    scorer_name: str
    against: str
    _scorer: tuple[dict[str, Any], Scorer, dict[str, Any]] | None = None

    def _info(self) -> evaluate.MetricInfo:
        card = (resources.files("hf_factsum.metrics") / f"cards/{self.scorer_name}.md").read_text(encoding="utf-8")
        description, _, rest = card.partition("\n## Use\n")
        inputs, _, citation = rest.partition("\n## Citation\n")
        text = datasets.Value("large_string")
        features = {"predictions": text, self.against: text if self.against == SOURCES else datasets.List(text)}
        return evaluate.MetricInfo(description, citation, datasets.Features(features), inputs_description=inputs)

    def add(self, *, prediction: Any = None, reference: Any = None, **others: Any) -> None:
        """Adds one row for `compute` to score."""
        row = {"predictions": prediction, REFERENCES: reference, SOURCES: others.pop("source", None)} | others
        self.add_batch(**{name: [value] for name, value in row.items() if value is not None})

    def add_batch(self, *, predictions: Any = None, references: Any = None, sources: Any = None) -> None:
        """Adds rows for `compute` to score."""
        super().add_batch(**self._checked(predictions, references, sources))

    def _checked(self, predictions: Any, references: Any, sources: Any) -> dict[str, Any]:
        targets = sources if self.against == SOURCES else references
        if predictions is None or targets is None:
            raise InputError(f"{self.scorer_name} needs both `predictions` and `{self.against}`.")
        # `evaluate` itself checks only the first row.
        predictions = check_summaries("predictions", predictions)
        if self.against == SOURCES:
            targets = check_targets(SOURCES, targets, predictions)
        else:
            targets = check_references(targets, predictions, needed=True)
        return {"predictions": predictions, self.against: targets}

    def compute(self, *, predictions: Any = None, references: Any = None, sources: Any = None, **options: Any) -> Any:
        """Scores these rows and any added before. `combine` hands each module both sources and references."""
        scorer = self._scorer_for(options)  # a wrong option must neither lose added rows nor leave new ones behind
        if any(texts is not None for texts in (predictions, references, sources)):
            rows = self._checked(predictions, references, sources)
            if self.writer is None and self.num_process == 1:  # `evaluate` would send them through a file and a lock
                return self._scores(scorer, rows | options)
            super().add_batch(**rows)
        return super().compute(**options)

    def _scorer_for(self, given: dict[str, Any]) -> Scorer:
        others = "predictions", self.against, "use_aggregator"
        options = {name: value for name, value in given.items() if name not in others}
        if options.get("lang") is None or "lang" not in scorer_options(self.scorer_name):
            options.pop("lang", None)  # every module takes it, and some are the same in every language
        key = {name: value if isinstance(value, Hashable) else id(value) for name, value in options.items()}
        key["revisions"] = tuple(map(local_revision, options.values()))
        if self._scorer is None or self._scorer[0] != key:  # keeps the model loaded between calls
            self._scorer = key, get_scorer(self.scorer_name, **options), options  # which keeps those ids taken
        return self._scorer[1]

    def _compute(self, **given: Any) -> dict[str, Any]:
        return self._scores(self._scorer_for(given), given)

    def _scores(self, scorer: Scorer, given: dict[str, Any]) -> dict[str, Any]:
        if not given["predictions"]:
            raise InputError("`predictions` is empty.")
        scores = scorer.score(given["predictions"], **{self.against: given[self.against]})
        return {key: fmean(values) for key, values in scores.items()} if given.get("use_aggregator", True) else scores
