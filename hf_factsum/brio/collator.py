"""Batches for BRIO."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

from torch import Tensor

from hf_factsum.brio.columns import CANDIDATES, RANKS
from hf_factsum.brio.loss import NO_CANDIDATE
from hf_factsum.brio.preparation import check_ranks
from hf_factsum.brio.ranking import dense_ranks
from hf_factsum.data.columns import SUMMARY, has_text
from hf_factsum.seq2seq.input_format import pad_rows, pad_sources
from hf_factsum.seq2seq.likelihood import IGNORED
from hf_factsum.training.collator import SummaryCollator


@dataclass
class DataCollatorForBrio(SummaryCollator):
    """Tokenizes rows of `document`, `summary`, `candidates` and `candidate_ranks`. Only the first is required.

    A batch of B rows has `input_ids` and `attention_mask` [B, source length], `labels` [B, length] (all -100 without a
    summary), `candidate_labels` [B, C, length] and `candidate_ranks` [B, C]. Candidates come best first, each distinct
    one once; rows with fewer than C are padded with -100 and the rank -1.

        >>> collator = DataCollatorForBrio(tokenizer)
        >>> batch = collator([
        ...     {"document": "Ann won.", "summary": "Ann won.", "candidates": ["Bo won.", "Ann won.", "Bo won."],
        ...      "candidate_ranks": [1, 0, 1]},
        ...     {"document": "Bo lost.", "summary": "Bo lost.", "candidates": ["Bo lost."], "candidate_ranks": [0]},
        ... ])
        >>> batch["candidate_ranks"].tolist()
        [[0, 1], [0, -1]]
    """

    def __call__(self, features: Sequence[Mapping[str, Any]]) -> dict[str, Tensor]:
        rows, sources = self.read(features)
        for number, row in enumerate(features):
            check_ranks(f"{number} of the batch", row.get(CANDIDATES), row.get(RANKS))

        references = [[text] if has_text(text) else [] for text in rows.get(SUMMARY, [None] * len(features))]
        groups = [*references, *(row.get(CANDIDATES) or [] for row in features)]
        encoded = iter(self.format.encode_targets(self.tokenizer, [text for group in groups for text in group]))
        labels = [next(encoded) if reference else [] for reference in references]
        ranked = [_distinct(row.get(RANKS) or [], encoded) for row in features]
        ranks = pad_rows([dense_ranks(list(row.values())) for row in ranked], NO_CANDIDATE)
        candidates = [ids for row in ranked for ids in (*row, *[()] * (ranks.shape[1] - len(row)))]
        return {
            **pad_sources(sources, self.tokenizer),
            "labels": pad_rows(labels, IGNORED),
            "candidate_labels": pad_rows(candidates, IGNORED).unflatten(0, ranks.shape),
            RANKS: ranks,
        }


def _distinct(ranks: Sequence[float], encoded: Any) -> dict[tuple[int, ...], float]:
    """The next `len(ranks)` token lists, best first, each with its best rank."""
    best: dict[tuple[int, ...], float] = {}
    for rank, ids in sorted(zip(ranks, islice(encoded, len(ranks)), strict=True)):
        best.setdefault(tuple(ids), rank)
    return best
