"""Which models judge a claim, and how their answers become a probability."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from hf_factsum.scorers.claims import Claim
from hf_factsum.scorers.entailment import Judgement

ENGLISH_MODEL = "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli"
MULTILINGUAL_MODEL = "MoritzLaurer/mDeBERTa-v3-base-xnli-multilingual-nli-2mil7"
LARGE_MODEL = "MoritzLaurer/DeBERTa-v3-large-mnli-fever-anli-ling-wanli"

# For `features`, in order. benchmarks/fit_checker.py fits them.
WEIGHTS = {
    "en": (0.0, -1.378, 0.04, 0.0, 0.189, -0.175),
    "cs": (0.0, 0.0, 0.177, -0.178, 0.141, -0.373),
}
_ONE_MODEL = (0.0, 0.0, 1.0, 0.0)  # its own probability


def features(claim: Claim, judgements: Sequence[Judgement]) -> list[float]:
    """A constant, whether a detail is missing, and each model's log-odds and probability of contradiction."""
    return [1.0, float(bool(claim.missing)), *(value for judgement in judgements for value in judgement)]


@dataclass(frozen=True)
class Panel:
    """The first model reads a claim's nearest sentences, and a second one their wider context."""

    models: tuple[str, ...]
    weights: tuple[float, ...]

    def probability(self, claim: Claim, judgements: Sequence[Judgement]) -> float:
        pairs = zip(self.weights, features(claim, judgements), strict=True)
        return 0.5 + 0.5 * math.tanh(sum(weight * value for weight, value in pairs) / 2)


def choose_panel(lang: str, model: str | None, fast: bool) -> Panel:
    first = model or (ENGLISH_MODEL if lang == "en" else MULTILINGUAL_MODEL)
    if model or fast or lang not in WEIGHTS:
        return Panel((first,), _ONE_MODEL)
    return Panel((first, LARGE_MODEL), WEIGHTS[lang])
