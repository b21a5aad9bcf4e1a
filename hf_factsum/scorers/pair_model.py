"""A trained judge's model: a stock classifier of (premise, claim), which for DAE carries a relation head."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from torch import Tensor
from transformers import AutoModelForSequenceClassification

from hf_factsum.checkpoints import adapter_settings, load_trained, merge_saved_adapter
from hf_factsum.counterfactuals import heads
from hf_factsum.counterfactuals.spans import arc_tensors
from hf_factsum.scorers.entailment import log_odds
from hf_factsum.seq2seq.models import inner_model

SAVED_AS = "hf_factsum_judge"
_ARC_KEYS = ("arcs", "arc_labels")


class Pair(NamedTuple):
    premise: str
    claim: str
    arcs: Sequence[Mapping[str, Any]]  # as `make_counterfactuals` records them


def encode_pairs(tokenizer: Any, pairs: Sequence[Pair], max_tokens: int) -> dict[str, Tensor]:
    premises, claims, arcs = map(list, zip(*pairs, strict=True))
    encoded = tokenizer(
        premises,
        claims,
        truncation=True,
        max_length=max_tokens,
        padding=True,
        padding_side="right",
        return_tensors="pt",
    )
    offsets = [
        [span if side == 1 else (0, 0) for span, side in zip(row.offsets, row.sequence_ids, strict=True)]
        for row in encoded.encodings
    ]
    return {**encoded, **arc_tensors(zip(offsets, arcs, strict=True))}


def judge_pairs(model: Any, batch: Mapping[str, Tensor], entails: int, arcs: bool) -> tuple[Tensor, Tensor | None]:
    """The log-odds that each claim is true [B], and with `arcs` that each of its arcs is [B, A]."""
    inputs = {name: value for name, value in batch.items() if name not in (*_ARC_KEYS, "labels")}
    output = model(**inputs, output_hidden_states=arcs)
    claims = log_odds(output.logits, entails)
    if not arcs:
        return claims, None
    # An arc starts from its claim's log-odds, so it inherits what an NLI checkpoint knows beyond the five corruptions.
    head = getattr(inner_model(model), heads.RELATION_HEAD)
    return claims, claims.detach()[:, None] + head(output.hidden_states[-1], batch["arcs"])


def load_judge(name: str, new_head: bool = False, **options: Any) -> Any:
    """With a saved adapter merged in. Only with `new_head` may the classifier's weights be missing."""
    if adapter := adapter_settings(name):
        has_head = bool({"classifier", "score"} & set(adapter.get("modules_to_save") or ()))
        base = load_judge(adapter["base_model_name_or_path"], new_head or has_head, **options)
        heads.attach_for_adapter(base, adapter)
        return merge_saved_adapter(base, name)
    model = load_trained(AutoModelForSequenceClassification, name, new_head=new_head, **options)
    return heads.restore(model, name)
