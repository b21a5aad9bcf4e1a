"""Documents as windows of sentences."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, chain, count, takewhile
from typing import Any

import torch
from torch import Tensor

from hf_factsum.errors import InputError, unknown
from hf_factsum.extractive.labels import LABELS, SENTENCES, check_labels
from hf_factsum.extractive.model import FEATURES
from hf_factsum.extractive.prior import sentence_features
from hf_factsum.seq2seq.input_format import pad_rows, pad_sources
from hf_factsum.seq2seq.likelihood import IGNORED
from hf_factsum.text.words import plain

_SMALLEST = 3  # an opening token, a word and a closing token


@dataclass(frozen=True)
class Reading:
    """How much of a document the model reads, and how. It is saved with the model."""

    window_tokens: int = 512
    max_source_tokens: int | None = None
    max_sentences: int | None = None
    pooling: str = "mean"
    prior: bool = True

    def __post_init__(self) -> None:
        if self.pooling not in ("mean", "first"):
            raise unknown("`pooling`", self.pooling, ("mean", "first"))
        for name, least in (("window_tokens", _SMALLEST), ("max_source_tokens", _SMALLEST), ("max_sentences", 1)):
            if (value := getattr(self, name)) is not None and value < least:
                raise InputError(f"`{name}` must be at least {least}, not {value}.")


@dataclass
class DataCollatorForExtractive:
    """Batches rows with `document_sentences` and, for training, `sentence_labels`.

    With windows of 8 tokens, `["Ann won", "Bo lost", "Cid left"]` and the labels `[1, 0, 0]` become:

        input_ids  [[<s> Ann won <s> Bo lost </s>], [<s> Cid left </s> <pad> <pad> <pad>]]
        owners     [[0, 0, 0, 1, 1, 1, -1], [2, 2, 2, -1, -1, -1, -1]]
        labels     [[1, 0, 0]]

    `features` holds what the prior needs of each sentence.
    """

    tokenizer: Any
    reading: Reading = field(default_factory=Reading)

    def __post_init__(self) -> None:
        tokenizer = self.tokenizer
        self._opening = tokenizer.bos_token_id if tokenizer.cls_token_id is None else tokenizer.cls_token_id
        self._closing = tokenizer.eos_token_id if tokenizer.sep_token_id is None else tokenizer.sep_token_id
        if None in (self._opening, self._closing, tokenizer.pad_token_id):
            raise InputError("An extractive model's tokenizer needs tokens to open, close and pad a text.")

    def __call__(self, rows: Sequence[Mapping[str, Any]]) -> dict[str, Tensor]:
        if not all(SENTENCES in row for row in rows):
            raise InputError(f"The collator needs `{SENTENCES}`. `label_sentences` adds it.")
        documents = [self._encode(row[SENTENCES]) for row in rows]
        most = max(1, *map(len, documents))
        features, labels = torch.zeros(len(rows), most, FEATURES), torch.full((len(rows), most), float(IGNORED))
        windows, owners = [], []
        for number, (row, document) in enumerate(zip(rows, documents, strict=True)):
            sentence, read = count(number * most), len(document)
            for run in _windows(document, self.reading.window_tokens - 1):
                windows.append([*chain(*run), self._closing])
                owners.append([owner for ids in run for owner in self._owners(next(sentence), len(ids))])
            if self.reading.prior:
                features[number, :read] = sentence_features(row[SENTENCES])[:read]
            if row.get(LABELS) is not None:
                check_labels("in the batch", row[SENTENCES], row[LABELS])
                labels[number, :read] = labels.new_tensor(row[LABELS][:read])
        batch = pad_sources(windows or [[self._closing]], self.tokenizer)
        owned = pad_rows([[*row, -1] for row in owners or [[]]], -1)
        return batch | {"owners": owned, "features": features, "labels": labels}

    def _owners(self, sentence: int, tokens: int) -> list[int]:
        return [sentence, *[sentence if self.reading.pooling == "mean" else -1] * (tokens - 1)]

    def _encode(self, sentences: Sequence[str]) -> list[list[int]]:
        """The sentences that are read, each after its opening token."""
        reading, texts = self.reading, list(map(plain, sentences[: self.reading.max_sentences]))
        room = min(reading.window_tokens, reading.max_source_tokens or reading.window_tokens) - 1
        encoded = self.tokenizer(texts, add_special_tokens=False, verbose=False)["input_ids"] if texts else []
        opened = [[self._opening, *ids][:room] for ids in encoded]
        limit = reading.max_source_tokens or float("inf")
        return opened[: len(list(takewhile(lambda total: total < limit, accumulate(map(len, opened)))))]


def _windows(sentences: list[list[int]], room: int) -> Iterator[list[list[int]]]:
    """Runs of whole sentences of about equal size, so that the last ones are not left without context."""
    left, start = sum(map(len, sentences)), 0
    while start < len(sentences):
        aim, size, end = left / -(-left // room), 0, start
        while end < len(sentences) and size < aim and size + len(sentences[end]) <= room:
            size, end = size + len(sentences[end]), end + 1
        yield sentences[start:end]
        left, start = left - size, end
