"""What turns a scorer into an `evaluate` module."""

from statistics import fmean
from typing import Any

import datasets
import evaluate

from hf_factsum.errors import InputError
from hf_factsum.scorers.base import Scorer, check_texts
from hf_factsum.scorers.registry import get_scorer


class SourceMetric(evaluate.Metric):
    """Scores `predictions` against `sources`. Subclasses set the scorer's name and give the card's text."""

    scorer_name: str
    _scorer: tuple[dict[str, Any], Scorer] | None = None

    def info_for(self, description: str, inputs: str, citation: str) -> evaluate.MetricInfo:
        features = datasets.Features({"predictions": datasets.Value("string"), "sources": datasets.Value("string")})
        return evaluate.MetricInfo(description, citation, features, inputs_description=inputs)

    def add_batch(self, *, predictions: Any = None, sources: Any = None, **others: Any) -> None:
        """Adds rows for `compute` to score."""
        # `evaluate` itself checks only the first row.
        if predictions is None or sources is None:
            raise InputError(f"{self.scorer_name} needs both `predictions` and `sources`.")
        predictions = check_texts("predictions", predictions, None, blank=True)
        sources = check_texts("sources", sources, len(predictions), blank=False)
        super().add_batch(predictions=predictions, sources=sources, **others)

    def _compute(
        self, predictions: list[str], sources: list[str], use_aggregator: bool = True, **options: Any
    ) -> dict[str, Any]:
        if self._scorer is None or self._scorer[0] != options:  # keeps the model loaded between calls
            self._scorer = options, get_scorer(self.scorer_name, **options)
        scores = self._scorer[1].score(predictions, sources)
        return {key: fmean(values) if use_aggregator else values for key, values in scores.items()}
