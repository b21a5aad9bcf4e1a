"""Keeps candidates from starting a name or number that their source lacks. The guard would refuse them anyway."""

from collections.abc import Sequence
from typing import Any

import regex
import torch
from torch import Tensor
from transformers import LogitsProcessor

from hf_factsum.seq2seq.input_format import Source
from hf_factsum.text.details import is_common
from hf_factsum.text.numbers import TOKEN

_DETAIL = regex.compile(r"[\p{Lu}\d][\p{L}\d]*")
_BEFORE_A_SENTENCE = regex.compile(r"[.!?:\"“\n]\W*$")


class Vocabulary:
    """Which of an English model's tokens may start a name or a number."""

    def __init__(self, tokenizer: Any, size: int) -> None:
        texts = tokenizer.batch_decode(
            [[token] for token in range(min(size, len(tokenizer)))], skip_special_tokens=True
        )
        self.ids: dict[str, list[int]] = {}
        for token, text in enumerate(texts):
            if match := _DETAIL.search(text):
                self.ids.setdefault(match[0].lower(), []).append(token)
        self.details = [token for ids in self.ids.values() for token in ids]
        self.ordinary = [
            token for word, ids in self.ids.items() if word.isalpha() and is_common(word, "en") for token in ids
        ]
        self.breaks = [token for token, text in enumerate(texts) if _BEFORE_A_SENTENCE.search(text)]
        self.breaks += [token for token in tokenizer.all_special_ids if token < size]

    def found_in(self, text: str, ids: Sequence[int]) -> list[int]:
        """The text's own tokens, and any that start one of its words."""
        starts = {word[:end] for word in set(TOKEN.findall(text.lower())) for end in range(1, len(word) + 1)}
        return [*ids, *(token for start in starts & self.ids.keys() for token in self.ids[start])]


class KnownNames(LogitsProcessor):
    """For one batch. Where a sentence starts, an ordinary word may have a capital too."""

    def __init__(self, vocabulary: Vocabulary, sources: Sequence[Source]) -> None:
        self._vocabulary, self._allowed = vocabulary, [vocabulary.found_in(each.seen, each.ids) for each in sources]
        self._masks: tuple[Tensor, Tensor, Tensor] | None = None

    def __call__(self, input_ids: Tensor, scores: Tensor) -> Tensor:
        if self._masks is None:
            banned = scores.new_zeros(len(self._allowed), scores.shape[1], dtype=torch.bool)
            ordinary, breaks = torch.zeros_like(banned[:1].expand(2, -1))
            banned[:, self._vocabulary.details] = ordinary[self._vocabulary.ordinary] = True
            breaks[self._vocabulary.breaks] = True
            for row, allowed in enumerate(self._allowed):
                banned[row, allowed] = False
            self._masks = banned, banned & ~ordinary, breaks
        within, at_start, breaks = self._masks
        starts = breaks[input_ids[:, -1]].view(len(within), -1, 1)
        banned = torch.where(starts, at_start[:, None], within[:, None])
        return scores.masked_fill(banned.flatten(0, 1), -torch.inf)
