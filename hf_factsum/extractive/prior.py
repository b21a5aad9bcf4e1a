"""What a window cannot see of a sentence's standing in its document, and a logistic regression on it."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from hf_factsum.extractive.model import FEATURES, PLACES
from hf_factsum.extractive.text_rank import text_rank
from hf_factsum.text.language import detect_language

_USUAL_WORDS, _RIDGE = 20, 1.0


def sentence_features(sentences: Sequence[str]) -> Tensor:
    """[sentences, FEATURES]: a constant, the range of its place, their number, its length, and its TextRank."""
    count = len(sentences)
    places = np.eye(len(PLACES) + 1)[np.searchsorted(PLACES, np.arange(count), "right")]
    lengths = np.log([max(1, len(text.split())) / _USUAL_WORDS for text in sentences])
    ranks = np.array(text_rank(sentences, detect_language(" ".join(sentences[:20]))))
    others = [np.full(count, math.log1p(count)), lengths, lengths**2, ranks / ranks.max(initial=1e-9)]
    return torch.from_numpy(np.column_stack([np.ones(count), places, *others])).float()


def fit_prior(features: Tensor, labels: Tensor) -> Tensor:
    """The weights, by Newton's method."""
    features, labels = features.double(), labels.double()
    weights, ridge = features.new_zeros(FEATURES), _RIDGE * torch.eye(FEATURES)
    for _ in range(20):
        chances = functional.sigmoid(features @ weights)
        curvature = features.T @ (features * (chances * (1 - chances))[:, None]) + ridge
        weights -= torch.linalg.solve(curvature, features.T @ (chances - labels) + _RIDGE * weights)
    return weights.float()
