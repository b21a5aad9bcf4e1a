"""Modules that ride on a stock model. They are saved among its weights, and plain transformers loads it without."""

import json
from collections.abc import Callable
from typing import Any

from safetensors import safe_open
from torch import Tensor, nn

from hf_factsum.checkpoints import find_file
from hf_factsum.counterfactuals.spans import RelationHead

RELATION_HEAD, FACTUAL_SIGNAL = "relation_head", "factual_signal"
_SIGNAL_SIZE = 0.2  # of a token's embedding


def _factual_signal(model: Any) -> nn.Module:
    """Only "false" has a vector to add, so the stock encoder, which adds none, always hears "true"."""
    tokens = model.get_encoder().get_input_embeddings().weight
    signal = nn.Embedding(2, tokens.shape[1], padding_idx=1)
    signal.weight.data *= _SIGNAL_SIZE * float(tokens.detach()[:1000].std())
    return signal


_BUILDERS: dict[str, Callable[[Any], nn.Module]] = {
    RELATION_HEAD: lambda model: RelationHead(model.config.get_text_config(decoder=True).hidden_size),
    FACTUAL_SIGNAL: _factual_signal,
}


def attach(model: Any, *names: str) -> None:
    """Gives a transformers model untrained ones, where it has none."""
    for name in names:
        if not hasattr(model, name):
            model.add_module(name, _BUILDERS[name](model).to(model.device, model.dtype))


def attached(model: Any) -> list[str]:
    return [name for name in _BUILDERS if hasattr(model, name)]


def attach_for_adapter(model: Any, adapter: dict[str, Any]) -> None:
    attach(model, *_BUILDERS.keys() & set(adapter.get("modules_to_save") or ()))


def restore(model: Any, checkpoint: str, **where: Any) -> Any:
    """Adds those that the checkpoint holds to the stock model that was loaded from it."""
    index, files = find_file(checkpoint, "model.safetensors.index.json", **where), {"model.safetensors"}
    if index:
        files = {file for key, file in json.loads(index.read_bytes())["weight_map"].items() if _owner(key)}
    weights: dict[str, Tensor] = {}
    for path in filter(None, (find_file(checkpoint, file, **where) for file in files)):
        with safe_open(path, "pt") as file:
            weights |= {key: file.get_tensor(key) for key in filter(_owner, file.keys())}
    for name in set(filter(None, map(_owner, weights))):
        attach(model, name)
        own = {key.removeprefix(f"{name}."): value for key, value in weights.items() if _owner(key) == name}
        getattr(model, name).load_state_dict(own)
    return model


def _owner(key: str) -> str | None:
    name = key.partition(".")[0]
    return name if name in _BUILDERS else None
