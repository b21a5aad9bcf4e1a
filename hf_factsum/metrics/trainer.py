"""Scorers as the `compute_metrics` of a stock `Seq2SeqTrainer`."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from hf_factsum.errors import InputError
from hf_factsum.scorers.base import means
from hf_factsum.scorers.registry import ScorerLike, get_scorer
from hf_factsum.scorers.texts import SOURCES
from hf_factsum.training.decoding import decode_texts


def make_compute_metrics(
    scorers: Sequence[ScorerLike], tokenizer: Any, sources: Sequence[str] | None = None
) -> Callable[[Any], dict[str, float]]:
    """Gives each scorer's means over the generated summaries. It needs `predict_with_generate=True`.

    Args:
        scorers: Scorers, their names, or functions.
        sources: The evaluation set's documents, in order. Without them, the model's inputs are decoded, which needs
            `include_for_metrics=["inputs"]`.
    """
    built = [get_scorer(scorer) for scorer in ([scorers] if isinstance(scorers, str) else scorers)]

    def texts(ids: Any) -> list[str] | None:
        return None if ids is None else decode_texts(tokenizer, np.where(ids < 0, tokenizer.pad_token_id, ids))

    def compute_metrics(prediction: Any) -> dict[str, float]:
        if getattr(prediction.predictions, "ndim", None) != 2:
            raise InputError("Scorers need generated summaries: set `predict_with_generate=True`.")
        documents = texts(prediction.inputs) if sources is None else sources
        if documents is None and any(SOURCES in scorer.needs for scorer in built):
            raise InputError("Pass `sources` to `make_compute_metrics`, or set `include_for_metrics=['inputs']`.")
        return means(built, texts(prediction.predictions) or [], documents, texts(prediction.label_ids))

    return compute_metrics
