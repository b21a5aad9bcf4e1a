"""Which models judge a claim, and how their answers become a probability."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from hf_factsum.scorers.claims import Claim
from hf_factsum.scorers.entailment import Judgement

ENGLISH_MODEL = "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli"
MULTILINGUAL_MODEL = "MoritzLaurer/mDeBERTa-v3-base-xnli-multilingual-nli-2mil7"
LARGE_MODEL = "MoritzLaurer/DeBERTa-v3-large-mnli-fever-anli-ling-wanli"
INSTRUCTED_MODEL = "google/flan-t5-large"

# For `Panel.features`, in order, by language and `fast`. benchmarks/fit_checker.py fits them.
WEIGHTS = {
    ("en", False): (0.0, -1.387, -0.368, 0.114, 0.213),
    ("en", True): (0.0, -1.048, 0.0, 0.196),
    ("cs", False): (0.0, 0.0, -0.434, 0.201),
    ("cs", True): (0.0, 0.0, -0.489, 0.292),
}
_OWN_PROBABILITY = (0.0, 0.0, 0.0, 1.0)


class Reader(NamedTuple):
    model: str
    premise: Literal["nearest", "context"]  # which of a claim's spans it reads


@dataclass(frozen=True)
class Panel:
    """Models that are asked in turn, and a logistic regression on their answers."""

    readers: tuple[Reader, ...]
    weights: tuple[float, ...]

    def goes_on(self, claim: Claim, answers: Sequence[Judgement]) -> bool:
        """Whether the next model is worth asking."""
        return len(answers) < len(self.readers)

    def log_odds(self, answers: Sequence[Judgement]) -> list[float]:
        return [answer.log_odds for answer in answers]

    def features(self, claim: Claim, answers: Sequence[Judgement]) -> list[float]:
        """A constant, whether a detail is missing, the first model's probability of contradiction, and log-odds."""
        return [1.0, float(bool(claim.missing)), answers[0].contradiction, *self.log_odds(answers)]

    def probability(self, claim: Claim, answers: Sequence[Judgement]) -> float:
        pairs = zip(self.weights, self.features(claim, answers), strict=True)
        return 0.5 + 0.5 * math.tanh(sum(weight * value for weight, value in pairs) / 2)


class _SecondOpinion(Panel):
    """The second model's gain is in catching what the first lets pass, so it is spared the plain failures."""

    hopeless, hopeless_if_missing = -4.0, 2.0  # the first's log-odds
    refuted = 0.95  # its probability of contradiction, which no second opinion should overrule
    usual_ratio = 0.4  # of the second's log-odds to the first's

    def goes_on(self, claim: Claim, answers: Sequence[Judgement]) -> bool:
        least, first = self.hopeless_if_missing if claim.missing else self.hopeless, answers[0]
        return super().goes_on(claim, answers) and first.log_odds >= least and first.contradiction < self.refuted

    def log_odds(self, answers: Sequence[Judgement]) -> list[float]:
        return [*super().log_odds(answers), self.usual_ratio * answers[0].log_odds][:2]


class _ForeignSecond(Panel):
    """An English model can misread a Czech verb with full confidence, so there it only settles doubt."""

    most = 4.0

    def log_odds(self, answers: Sequence[Judgement]) -> list[float]:
        first, second = super().log_odds(answers)
        return [first + max(-self.most, min(self.most, second))]


def choose_panel(lang: str, model: str | None, fast: bool) -> Panel:
    small = Reader(model or (ENGLISH_MODEL if lang == "en" else MULTILINGUAL_MODEL), "nearest")
    weights = None if model else WEIGHTS.get((lang, fast))
    if fast or weights is None:
        return Panel((small,), weights or _OWN_PROBABILITY)
    large = Reader(LARGE_MODEL, "context")
    if lang == "en":
        return _SecondOpinion((large, Reader(INSTRUCTED_MODEL, "context")), weights)
    return _ForeignSecond((small, large), weights)
