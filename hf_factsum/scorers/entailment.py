"""Any natural language inference checkpoint, as a probability of entailment."""

from collections.abc import Sequence
from typing import Any

from transformers import AutoModelForSequenceClassification

from hf_factsum.checkpoints import load_trained
from hf_factsum.errors import InputError
from hf_factsum.scorers.encoders import Encoder


def load_classifier(name: str, **options: Any) -> Any:
    return load_trained(AutoModelForSequenceClassification, name, **options)


class Entailment:
    def __init__(self, encoder: Encoder) -> None:
        self.encoder = encoder
        name, labels = encoder.model.name_or_path, encoder.model.config.id2label
        matches = [index for index, label in labels.items() if label.lower().startswith("entail")]
        if len(matches) != 1:
            raise InputError(f"{name} is not an entailment model: its labels are {list(labels.values())}.")
        self._label = int(matches[0])

    def __call__(self, pairs: Sequence[tuple[str, str]]) -> list[float]:
        """For each (premise, claim). Equal pairs are run once."""
        distinct = list(dict.fromkeys(pairs))
        if not distinct:
            return []
        premises, claims = map(list, zip(*distinct, strict=True))
        encoded = self.encoder.tokenizer(premises, claims, truncation=True, max_length=self.encoder.max_tokens)
        rows = [dict(zip(encoded, values, strict=True)) for values in zip(*encoded.values(), strict=True)]
        scores = self.encoder.run(rows, lambda output: output.logits.float().softmax(1)[:, self._label].tolist())
        by_pair = dict(zip(distinct, scores, strict=True))
        return [by_pair[pair] for pair in pairs]
