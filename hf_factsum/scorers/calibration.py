"""Which models judge a claim, and how their answers become a probability."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from hf_factsum.scorers.claims import Claim
from hf_factsum.scorers.entailment import Judgement

ENGLISH_MODEL = "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli"
MULTILINGUAL_MODEL = "MoritzLaurer/mDeBERTa-v3-base-xnli-multilingual-nli-2mil7"
LARGE_MODEL = "MoritzLaurer/DeBERTa-v3-large-mnli-fever-anli-ling-wanli"

# For `Panel.features`, in order. benchmarks/fit_checker.py fits them.
WEIGHTS = {"en": (0.0, -1.378, 0.04, 0.0, 0.189, -0.175), "cs": (0.0, 0.0, 0.201, -0.434)}
_ONE_MODEL = (0.0, 0.0, 1.0, 0.0)  # its own probability
_FOREIGN_LOG_ODDS = 4.0


@dataclass(frozen=True)
class Panel:
    """The first model reads a claim's nearest sentences, and a second one their wider context."""

    models: tuple[str, ...]
    weights: tuple[float, ...]
    second_is_foreign: bool = False

    def heard(self, judgements: Sequence[Judgement]) -> Sequence[Judgement]:
        """The English model can misread a Czech verb with full confidence, so there it only settles doubt."""
        if not self.second_is_foreign:
            return judgements
        first, second = judgements
        nudge = max(-_FOREIGN_LOG_ODDS, min(_FOREIGN_LOG_ODDS, second.log_odds))
        return [Judgement(first.log_odds + nudge, first.contradiction)]

    def features(self, claim: Claim, judgements: Sequence[Judgement]) -> list[float]:
        """A constant, whether a detail is missing, and each answer's log-odds and probability of contradiction."""
        return [1.0, float(bool(claim.missing)), *(value for answer in self.heard(judgements) for value in answer)]

    def probability(self, claim: Claim, judgements: Sequence[Judgement]) -> float:
        pairs = zip(self.weights, self.features(claim, judgements), strict=True)
        return 0.5 + 0.5 * math.tanh(sum(weight * value for weight, value in pairs) / 2)


def choose_panel(lang: str, model: str | None, fast: bool) -> Panel:
    first = model or (ENGLISH_MODEL if lang == "en" else MULTILINGUAL_MODEL)
    if model or fast or lang not in WEIGHTS:
        return Panel((first,), _ONE_MODEL)
    return Panel((first, LARGE_MODEL), WEIGHTS[lang], second_is_foreign=lang != "en")
