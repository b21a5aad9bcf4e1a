"""BERTScore (Zhang et al., 2020), and BERTSource: its precision against the source (Halama, 2023)."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from transformers import AutoConfig, AutoModel

from hf_factsum.checkpoints import load, load_trained
from hf_factsum.errors import InputError
from hf_factsum.scorers.base import REFERENCES, SOURCES, Group
from hf_factsum.scorers.encoders import Encoder, ModelScorer

DEFAULT_MODEL, DEFAULT_LAYER = "FacebookAI/xlm-roberta-large", 20
_CHARACTERS_AT_A_TIME = 200_000  # bounds the embeddings held in memory


def _load_lower_layers(name: str, layers: int | None, **options: Any) -> Any:
    """The encoder up to `layers`; those above are never loaded."""
    config = load(AutoConfig, name)
    if layers is None:
        layers = DEFAULT_LAYER if name.endswith("xlm-roberta-large") else config.num_hidden_layers
    if not 0 <= layers <= config.num_hidden_layers:
        raise InputError(f"`num_layers` is {layers}, but {name} has {config.num_hidden_layers} layers.")
    config.num_hidden_layers = layers
    model = load_trained(AutoModel, name, config=config, **options)
    return model.get_encoder() if config.is_encoder_decoder else model


@dataclass
class BertScore(ModelScorer):
    """Matches each token to the most similar one in the other text. A long text is read whole, in windows.

    Attributes:
        model_type: Any encoder, or an encoder-decoder's encoder.
        num_layers: The layer whose states are compared: 20 for the default model, otherwise the last.
    """

    model_type: str = DEFAULT_MODEL
    num_layers: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self.keys, self.needs = ("bertscore", "bertscore_precision", "bertscore_recall"), (REFERENCES,)

    @cached_property
    def _encoder(self) -> Encoder:
        return self.load(_load_lower_layers, self.model_type, layers=self.num_layers)

    def settings(self) -> Any:
        return [super().settings(), self._encoder.fingerprint]

    def score_groups(self, groups: list[Group]) -> Iterator[Sequence[float]]:
        for precision, recall in self._match(groups):
            yield (2 * precision * recall / (precision + recall) if precision + recall else 0.0), precision, recall

    def _match(self, groups: list[Group]) -> Iterator[tuple[float, float]]:
        for portion in _portions(groups):
            texts = list(dict.fromkeys(text for group in portion for text in (group.target, *group.summaries)))
            embedded = dict(zip(texts, self._embed(texts), strict=True))
            matches = [
                _precision_recall(*embedded[summary], *embedded[group.target])
                for group in portion
                for summary in group.summaries
            ]
            yield from torch.stack(matches).tolist()

    def _embed(self, texts: list[str]) -> list[tuple[Tensor, Tensor]]:
        """Each text's unit vectors [tokens, width], and its tokens' weights: 0 for special tokens, else 1."""
        encoder = self._encoder
        encoded = encoder.tokenizer([text.strip() for text in texts], return_special_tokens_mask=True, verbose=False)
        windows = [
            _windows(ids, special, encoder.max_tokens)
            for ids, special in zip(encoded["input_ids"], encoded["special_tokens_mask"], strict=True)
        ]
        rows = [{"input_ids": ids, "attention_mask": [1] * len(ids)} for text in windows for ids, _ in text]
        states = iter(encoder.run(rows, lambda output: functional.normalize(output[0].float(), dim=2).unbind()))
        return [
            (
                torch.cat([next(states)[: len(ids)] for ids, _ in text]),
                1.0 - torch.tensor([flag for _, special in text for flag in special], device=encoder.model.device),
            )
            for text in windows
        ]


class BertSource(BertScore):
    """How well each token of the summary is matched somewhere in the source."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self.keys, self.needs = ("bertsource",), (SOURCES,)

    def score_groups(self, groups: list[Group]) -> Iterator[Sequence[float]]:
        return ((precision,) for precision, _ in self._match(groups))


def _portions(groups: list[Group]) -> Iterator[list[Group]]:
    start = size = 0
    for end, group in enumerate(groups, 1):
        size += len(group.target) + sum(map(len, group.summaries))
        if size >= _CHARACTERS_AT_A_TIME or end == len(groups):
            yield groups[start:end]
            start, size = end, 0


def _windows(ids: list[int], special: list[int], limit: int) -> list[tuple[list[int], list[int]]]:
    """Equal parts of at most `limit` tokens, each framed by the text's special tokens."""
    if len(ids) <= limit:
        return [(ids, special)]
    start, end = special.index(0), len(ids) - special[::-1].index(0)
    room = limit - (len(ids) - (end - start))
    count = -(-(end - start) // room)
    edges = [start + (end - start) * part // count for part in range(count + 1)]
    return [
        (ids[:start] + ids[left:right] + ids[end:], special[:start] + special[left:right] + special[end:])
        for left, right in pairwise(edges)
    ]


def _precision_recall(summary: Tensor, summary_weights: Tensor, target: Tensor, target_weights: Tensor) -> Tensor:
    """Both are 0 if either text has no tokens."""
    similarity = summary @ target.T
    matched = torch.stack([similarity.amax(1) @ summary_weights, similarity.amax(0) @ target_weights])
    totals = torch.stack([summary_weights.sum(), target_weights.sum()])
    return torch.where(totals.all(), matched / totals, 0.0)
