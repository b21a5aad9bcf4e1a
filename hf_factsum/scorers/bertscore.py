"""BERTScore (Zhang et al., 2020), and BERTSource: its precision against the source (Halama, 2023)."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional
from transformers import AutoConfig, AutoModel

from hf_factsum.checkpoints import load, load_trained
from hf_factsum.data.steps import ALL_ROWS
from hf_factsum.errors import InputError
from hf_factsum.scorers.base import Group, Scores, Texts
from hf_factsum.scorers.encoders import Encoder, ModelScorer
from hf_factsum.scorers.texts import REFERENCES, SOURCES
from hf_factsum.text.language import detect_language
from hf_factsum.text.words import tidy

DEFAULT_MODEL, DEFAULT_LAYER = "FacebookAI/xlm-roberta-large", 20
# F1, precision and recall of unrelated texts at that layer, as `bert_score` publishes them.
_BASELINES = {"cs": (0.84429437, 0.8445639, 0.84459394), "en": (0.86592185, 0.86624545, 0.86624)}
_CLOSING_NORMS = ("layer_norm", "final_layer_norm", "final_norm")
_CHARACTERS_AT_A_TIME = 200_000  # bounds the embeddings held in memory


def _is_default(name: str) -> bool:
    return name in (DEFAULT_MODEL, "xlm-roberta-large")


def _load_lower_layers(name: str, layers: int | None, dtype: torch.dtype) -> Any:
    """The encoder up to `layers`; those above are never loaded.

    Scores lie so close together that sums in bf16 would reorder them, so only the linear layers get that dtype.
    """
    config = load(AutoConfig, name)
    if layers is None:
        layers = DEFAULT_LAYER if _is_default(name) else config.num_hidden_layers
    if not 0 <= layers <= config.num_hidden_layers:
        raise InputError(f"`num_layers` is {layers}, but {name} has {config.num_hidden_layers} layers.")
    config.num_hidden_layers = layers
    mixed = dtype == torch.bfloat16
    model = load_trained(AutoModel, name, config=config, dtype=torch.float32 if mixed else dtype)
    model = model.get_encoder() if config.is_encoder_decoder else model
    for module in model.modules():
        if mixed and isinstance(module, torch.nn.Linear):
            module.to(dtype)
    return model


class _Embedded(NamedTuple):
    vectors: Tensor  # [layers, tokens, width], of length 1
    weights: Tensor  # [tokens]


@dataclass
class BertScore(ModelScorer):
    """Matches each token to the most similar one in the other text. A long text is read whole, in windows.

    `hf_factsum/metrics/cards/bertsource.md` describes the options.
    """

    model_type: str = DEFAULT_MODEL
    num_layers: int | None = None
    idf: bool = False
    rescale_with_baseline: bool | float = False
    lang: str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self.keys, self.needs = ("bertscore", "bertscore_precision", "bertscore_recall"), (REFERENCES,)
        if self.rescale_with_baseline is True:
            if not _is_default(self.model_type) or self.num_layers not in (None, DEFAULT_LAYER):
                raise InputError("Only the default model and layer have baselines. Pass yours as a number instead.")
        elif self.rescale_with_baseline >= 1:
            raise InputError("`rescale_with_baseline` must be True, False, or a baseline below 1.")

    @cached_property
    def _encoder(self) -> Encoder:
        return self.load(_load_lower_layers, self.model_type, layers=self.num_layers)

    def settings(self) -> Any:
        return [super().settings(), self._encoder.fingerprint]

    def rows_at_a_time(self) -> int:
        return ALL_ROWS if self.idf else super().rows_at_a_time()  # idf is counted over all rows

    def compute(self, summaries: Sequence[str], sources: Texts, references: Texts) -> Scores:
        self._weight = self._token_weights((sources if self.needs == (SOURCES,) else references) or [])
        return super().compute(summaries, sources, references)

    def score_groups(self, groups: list[Group]) -> Iterator[Sequence[float]]:
        baselines = {group.target: self._baselines(group.target) for group in groups}
        for target, [(precision, recall)] in self._match(groups):
            values = (2 * precision * recall / (precision + recall) if precision + recall else 0.0), precision, recall
            rescaled = [(value - low) / (1 - low) for value, low in zip(values, baselines[target], strict=True)]
            yield rescaled if self.needs == (REFERENCES,) else rescaled[1:2]

    def _baselines(self, text: str) -> Sequence[float]:
        if self.rescale_with_baseline is not True:
            return [float(self.rescale_with_baseline)] * 3
        lang = self.lang or detect_language(text)
        if lang not in _BASELINES:
            raise InputError(
                f"There is no baseline for the language {lang!r} (of {text[:60]!r}). "
                "Set `lang` to cs or en, or pass your own baseline as `rescale_with_baseline`."
            )
        return _BASELINES[lang]

    def _token_weights(self, targets: Sequence[str]) -> Callable[[int], float]:
        if not self.idf:
            unweighted = self._encoder.tokenizer.cls_token_id, self._encoder.tokenizer.sep_token_id
            return lambda token: float(token not in unweighted)
        if len(set(targets)) < 2:
            raise InputError(f"`idf` needs at least two different `{self.needs[0]}` to tell rare tokens from common.")
        texts_with: Counter[int] = Counter()
        for text, count in Counter(targets).items():
            texts_with.update(dict.fromkeys(self._tokenize([text])["input_ids"][0], count))
        return lambda token: math.log((len(targets) + 1) / (texts_with[token] + 1))

    def _match(self, groups: list[Group], layers: int = 1) -> Iterator[tuple[str, list[list[float]]]]:
        """For each summary, its target and each layer's precision and recall."""
        for portion in _portions(groups, _CHARACTERS_AT_A_TIME // layers):
            texts = list(dict.fromkeys(text for group in portion for text in (group.target, *group.summaries)))
            embedded = dict(zip(texts, self._embed(texts), strict=True))
            pairs = [(summary, group.target) for group in portion for summary in group.summaries]
            matches = torch.stack(
                [_precision_recall(embedded[summary], embedded[target]) for summary, target in pairs]
            )
            yield from zip((target for _, target in pairs), matches.tolist(), strict=True)

    def _tokenize(self, texts: list[str]) -> Any:
        # As in `bert_score`, the first word of these models' input gets the space that the others have.
        space = " " * (self._encoder.model.config.model_type in ("roberta", "gpt2"))
        cleaned = (tidy(text).strip() for text in texts)
        spaced = [text and space + text for text in cleaned]
        return self._encoder.tokenizer(spaced, return_special_tokens_mask=True, verbose=False)

    def _states(self, **inputs: Tensor) -> Sequence[Tensor]:
        """The layers to compare, each [rows, tokens, width]."""
        return [self._encoder.model(**inputs)[0]]

    def _embed(self, texts: list[str]) -> list[_Embedded]:
        encoder, encoded = self._encoder, self._tokenize(texts)
        pairs = list(zip(encoded["input_ids"], encoded["special_tokens_mask"], strict=True))
        windows = [_windows(ids, special, encoder.max_tokens) for ids, special in pairs]
        rows = [{"input_ids": ids, "attention_mask": [1] * len(ids)} for text in windows for ids in text]

        def unit_vectors(**inputs: Tensor) -> Sequence[Tensor]:
            with torch.autocast(self._device.type, torch.bfloat16, enabled=self._dtype == torch.bfloat16):
                layers = [each.float() for each in self._states(**inputs)]
            return functional.normalize(torch.stack(layers, 1), dim=3).unbind()

        states, embedded = iter(encoder.run(rows, unit_vectors, precise=True)), []
        for text, (_, special) in zip(windows, pairs, strict=True):
            vectors = torch.cat([next(states)[:, : len(ids)] for ids in text], 1)
            weights = vectors.new_tensor([self._weight(token) for ids in text for token in ids])
            embedded.append(_Embedded(vectors * (not all(special)), weights))  # an empty text matches nothing
        return embedded


class BertSource(BertScore):
    """How well each token of the summary is matched somewhere in the source."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self.keys, self.needs = ("bertsource",), (SOURCES,)


class BertSourceByLayer(BertSource):
    """BERTSource at every layer of a model from one forward pass, under the keys `0`, `1` and so on."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self.num_layers = load(AutoConfig, self.model_type).num_hidden_layers
        self.keys = tuple(map(str, range(self.num_layers + 1)))

    def _states(self, **inputs: Tensor) -> Sequence[Tensor]:
        model = self._encoder.model
        *lower, last = model(**inputs, output_hidden_states=True).hidden_states
        # An encoder that ends in a normalisation (mBART, T5, ModernBERT) applies it wherever it is cut off.
        norm = next((getattr(model, name) for name in _CLOSING_NORMS if hasattr(model, name)), lambda states: states)
        return [*map(norm, lower), last]

    def score_groups(self, groups: list[Group]) -> Iterator[Sequence[float]]:
        return ([precision for precision, _ in layers] for _, layers in self._match(groups, len(self.keys)))


def _portions(groups: list[Group], characters: int) -> Iterator[list[Group]]:
    start = size = 0
    for end, group in enumerate(groups, 1):
        size += len(group.target) + sum(map(len, group.summaries))
        if size >= characters or end == len(groups):
            yield groups[start:end]
            start, size = end, 0


def _windows(ids: list[int], special: list[int], limit: int) -> list[list[int]]:
    """Equal parts of at most `limit` tokens, each framed by the text's special tokens."""
    if len(ids) <= limit:
        return [ids]
    start, end = special.index(0), len(ids) - special[::-1].index(0)
    room = limit - (len(ids) - (end - start))
    count = -(-(end - start) // room)
    edges = [start + (end - start) * part // count for part in range(count + 1)]
    return [ids[:start] + ids[left:right] + ids[end:] for left, right in pairwise(edges)]


def _precision_recall(summary: _Embedded, target: _Embedded) -> Tensor:
    """[layers, 2]"""
    similarity = summary.vectors @ target.vectors.transpose(1, 2)
    matched = torch.stack([similarity.amax(2) @ summary.weights, similarity.amax(1) @ target.weights], 1)
    totals = torch.stack([summary.weights.sum(), target.weights.sum()])
    return torch.where(totals > 0, matched / totals, 0.0)
