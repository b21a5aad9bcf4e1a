"""Any natural language inference checkpoint, or Flan-T5, as the odds of entailment and of contradiction."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor
from transformers import AutoConfig, AutoModelForSeq2SeqLM, AutoModelForSequenceClassification

from hf_factsum.checkpoints import load, load_trained
from hf_factsum.errors import InputError
from hf_factsum.scorers import deberta, instructed
from hf_factsum.scorers.encoders import Encoder


class Judgement(NamedTuple):
    log_odds: float  # of entailment against the other labels
    contradiction: float  # a probability; 0 if the model has no such label


def load_classifier(name: str, **options: Any) -> Any:
    writes = instructed.supports(load(AutoConfig, name))
    return load_trained(AutoModelForSeq2SeqLM if writes else AutoModelForSequenceClassification, name, **options)


def _labels(model: Any) -> list[str]:
    if instructed.supports(model.config):
        return list(instructed.ANSWERS)
    return [label.lower() for _, label in sorted(model.config.id2label.items())]


def entailment_index(model: Any, entailment_label: str | None) -> int:
    labels = _labels(model)
    matches = [each == entailment_label.lower() if entailment_label else each.startswith("entail") for each in labels]
    if sum(matches) != 1 or len(labels) < 2:
        raise InputError(
            f"{model.name_or_path} is not an entailment model: its labels are {labels}. "
            "If it is one, name its `entailment_label`."
        )
    return matches.index(True)


def log_odds(logits: Tensor, entails: int) -> Tensor:
    """Of one label against all others."""
    logits = logits.float()
    return logits[:, entails] - logits[:, torch.arange(logits.shape[1]) != entails].logsumexp(1)


class Entailment:
    def __init__(self, encoder: Encoder, entailment_label: str | None = None) -> None:
        self.encoder, model = encoder, encoder.model
        self._asks = instructed.supports(model.config)
        self._entails = entailment_index(model, entailment_label)
        self._contradicts = torch.tensor(
            [each.startswith("contradict") for each in _labels(model)], device=model.device
        )
        self._logits: Callable[..., Tensor] = lambda **inputs: model(**inputs).logits
        if self._asks:
            self._logits = instructed.FirstAnswer(model, encoder.tokenizer)
        elif deberta.supports(model.config):
            self._logits = deberta.FastDeberta(model, encoder.max_tokens)

    def __call__(self, pairs: Sequence[tuple[str, str]]) -> list[Judgement]:
        """For each (premise, claim). Equal pairs are run once."""
        distinct = list(dict.fromkeys(pairs))
        if not distinct:
            return []
        premises, claims = map(list, zip(*distinct, strict=True))
        if self._asks:  # T5 has no last position, so nothing is cut
            encoded = self.encoder.tokenizer(list(map(instructed.QUESTION.format, premises, claims)), verbose=False)
        else:
            encoded = self.encoder.tokenizer(premises, claims, truncation=True, max_length=self.encoder.max_tokens)
        rows = [dict(zip(encoded, values, strict=True)) for values in zip(*encoded.values(), strict=True)]
        by_pair = dict(zip(distinct, self.encoder.run(rows, self._judge), strict=True))
        return [by_pair[pair] for pair in pairs]

    def _judge(self, **inputs: Tensor) -> list[Judgement]:
        logits = self._logits(**inputs).float()
        contradiction = logits.softmax(1)[:, self._contradicts].sum(1)
        return list(map(Judgement, log_odds(logits, self._entails).tolist(), contradiction.tolist()))
