"""Batches for DASum."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from hf_factsum.counterfactuals.spans import Offsets, arc_tensors
from hf_factsum.counterfactuals.step import ARCS, COUNTERFACTUAL, EDITS
from hf_factsum.data.columns import SUMMARY, has_text
from hf_factsum.seq2seq.input_format import InputFormat, pad_rows, pad_sources
from hf_factsum.seq2seq.likelihood import IGNORED
from hf_factsum.training.collator import SummaryCollator


@dataclass
class DataCollatorForDASum(SummaryCollator):
    """Tokenizes rows of `document`, `summary`, `counterfactual`, `edits` and `arcs`. Only the first is required.

    A batch of B rows has:

    - `input_ids` and `attention_mask`: the sources, each with the signal for its `labels`;
    - `labels` [B, L]: the counterfactual where there is one, or else the summary; and `factual` [B], 0 or 1;
    - `wrong` [B, L]: the tokens that an edit made false;
    - `arcs` [B, A, 4]: the first and last token of the dependent and of the head; and `arc_labels` [B, A];
    - `true_input_ids`, `true_attention_mask` and `true_labels`: what generation and its metrics read.

    Padding is -100. An arc that truncation cuts is left out, and a row that loses all of its edits is factual.

        >>> data = Dataset.from_dict({"document": ["Ann won."], "summary": ["She won."]})
        >>> batch = DataCollatorForDASum(tokenizer)(list(make_counterfactuals(data, 1, lang="en")))
        >>> batch["factual"].tolist(), batch["arc_labels"].tolist()
        ([0], [[0]])
    """

    def __post_init__(self) -> None:
        saved = InputFormat.saved_in(self.model, self.tokenizer)
        self.input_format = (self.input_format or InputFormat()).over(saved).over(InputFormat(signal=True))
        super().__post_init__()

    def __call__(self, features: Sequence[Mapping[str, Any]]) -> dict[str, Tensor]:
        rows, sources = self.read(features)
        summaries = [text if has_text(text) else "" for text in rows.get(SUMMARY, [""] * len(features))]
        texts = [row.get(COUNTERFACTUAL) or summary for row, summary in zip(features, summaries, strict=True)]
        targets = self.format.encode_with_offsets(self.tokenizer, texts)
        labels = pad_rows([ids if text else [] for text, (ids, _) in zip(texts, targets, strict=True)], IGNORED)

        wrong = torch.zeros_like(labels, dtype=torch.bool)
        for number, (row, text, target) in enumerate(zip(features, texts, targets, strict=True)):
            for edit in row.get(EDITS) or ():
                wrong[number, self._wrong_tokens(text, *target, edit)] = True
        factual = ~wrong.any(1)
        signalled = [
            ids if true else self.format.negated(self.tokenizer, ids)
            for ids, true in zip(sources, factual, strict=True)
        ]
        references = zip(summaries, self.format.encode_targets(self.tokenizer, summaries), strict=True)
        return {
            **pad_sources(signalled, self.tokenizer),
            "labels": labels,
            "factual": factual.long(),
            "wrong": wrong,
            **arc_tensors((offsets, row.get(ARCS) or ()) for row, (_, offsets) in zip(features, targets, strict=True)),
            **{f"true_{name}": value for name, value in pad_sources(sources, self.tokenizer).items()},
            "true_labels": pad_rows([ids if text else [] for text, ids in references], IGNORED),
        }

    def _wrong_tokens(self, text: str, ids: list[int], offsets: Offsets, edit: Mapping[str, Any]) -> slice:
        """From where the tokens leave the true summary's: `not` in `may not`, and where a word went, the next one."""
        undone = text[: edit["new_start"]] + edit["old"] + text[edit["new_end"] :]
        [true] = self.format.encode_targets(self.tokenizer, [undone])
        first = next((place for place, pair in enumerate(zip(ids, true, strict=False)) if pair[0] != pair[1]), None)
        if first is None:  # truncation took the edit
            return slice(0)
        inside = [place for place, (start, end) in enumerate(offsets) if start < min(end, edit["new_end"])]
        return slice(first, max([first, *inside]) + 1)
