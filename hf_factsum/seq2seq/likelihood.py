"""Differentiable log-probabilities of many summaries for each source.

Shapes: B sources, C summaries in all, L their longest length, N nodes in their prefix trees.
"""

from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.utils.checkpoint import checkpoint

from hf_factsum.seq2seq.backbone import Attention, Backbone, find_backbone
from hf_factsum.seq2seq.models import base_model, max_positions, require_positions
from hf_factsum.seq2seq.prefix_tree import PrefixTree, build_prefix_tree
from hf_factsum.seq2seq.source import encode_sources, repeated_sources

IGNORED = -100  # a label that is padding
_CPU_LOGITS, _ACCELERATOR_LOGITS = 2**23, 2**27  # how many logits exist at a time


class TokenLogProbs(NamedTuple):
    """Both are [C, L], fp32, and 0 at padding."""

    label: Tensor
    vocabulary_mean: Tensor  # what label smoothing needs


def token_log_probs(
    model: Any, input_ids: Tensor, attention_mask: Tensor, labels: Tensor, source_of_label: Tensor
) -> TokenLogProbs:
    """Teacher-forces `labels` [C, L], each against row `source_of_label` [C] of `input_ids` [B, length].

    The result and its gradients are those of the model's `forward` on repeated sources. But each source is encoded and
    projected once, a shared prefix is decoded once, padding is skipped, and the logits never exist all at once.
    """
    require_positions(max_positions(model, "decoder"), labels.shape[1])
    real = labels != IGNORED
    decoder_input_ids = _decoder_inputs(base_model(model), labels)
    backbone = find_backbone(model)
    if backbone is None:
        sources = repeated_sources(model, input_ids, attention_mask, source_of_label)
        log_probs = model(**sources, decoder_input_ids=decoder_input_ids, use_cache=False).logits.float()
        log_probs = log_probs.log_softmax(2)
        label = log_probs.gather(2, labels.clamp(min=0)[..., None])[..., 0]
        return TokenLogProbs(label * real, log_probs.mean(2) * real)

    tree = build_prefix_tree(decoder_input_ids, real, source_of_label, len(input_ids))
    hidden = _decode(backbone, tree, encode_sources(backbone.model, input_ids, attention_mask))
    flat = _read_out(backbone, hidden, tree.node_of_token[real], labels[real])
    return TokenLogProbs(*(values.new_zeros(real.shape).masked_scatter(real, values) for values in flat))


def _decoder_inputs(model: Any, labels: Tensor) -> Tensor:
    if hasattr(model, "prepare_decoder_input_ids_from_labels"):  # mBART moves the language token to the front
        return model.prepare_decoder_input_ids_from_labels(labels=labels)
    shifted = labels.masked_fill(labels == IGNORED, model.config.pad_token_id).roll(1, 1)
    shifted[:, 0] = model.config.decoder_start_token_id
    return shifted


def _decode(backbone: Backbone, tree: PrefixTree, sources: list[Tensor]) -> Tensor:
    """The decoder's last states, [N, width]."""
    length = tree.paths.shape[1]
    mask = backbone.distance_bias(length)
    if mask is not None:
        places = torch.arange(length, device=mask.device)
        distance = places[:, None] - places
        mask = mask[None, :, distance.clamp(min=0)].masked_fill(distance < 0, -torch.inf).contiguous()
    packed, lengths = torch.cat(sources), [len(source) for source in sources]

    hidden = backbone.embed(tree.tokens, tree.positions)
    for layer in backbone.layers_to_run():
        run = partial(
            layer,
            attend_own=partial(_attend_own, layer.own, tree, mask),
            attend_source=partial(_attend_source, layer.source, tree, packed, lengths),
        )
        recompute = layer.module.gradient_checkpointing and layer.module.training
        hidden = checkpoint(run, hidden, use_reentrant=False) if recompute else run(hidden)
    return hidden


def _attend_own(attention: Attention, tree: PrefixTree, mask: Tensor | None, hidden: Tensor) -> Tensor:
    def along_paths(*nodes: Tensor) -> Tensor:
        query, key, value = (
            part.index_select(0, tree.paths.flatten()).unflatten(0, tree.paths.shape) for part in nodes
        )
        attended = attention.attend(query, key.transpose(1, 2), value.transpose(1, 2), mask, causal=mask is None)
        return attended.flatten(0, 1).index_select(0, tree.place_in_paths)

    # Attention within a summary is cheap to redo, and its padded copies are large to keep.
    return checkpoint(along_paths, attention.query(hidden), *attention.key_value(hidden), use_reentrant=False)


def _attend_source(
    attention: Attention, tree: PrefixTree, sources: Tensor, lengths: list[int], hidden: Tensor
) -> Tensor:
    queries = attention.query(hidden).split(tree.nodes_per_document)
    keys, values = (part.transpose(0, 1).split(lengths, 1) for part in attention.key_value(sources))
    attended = [
        attention.attend(query[None], key[None], value[None], None)[0]
        for query, key, value in zip(queries, keys, values, strict=True)
        if len(query)
    ]
    return attended[0] if len(attended) == 1 else torch.cat(attended)


def _read_out(backbone: Backbone, hidden: Tensor, nodes: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
    """The log-probability of `labels[i]` after `nodes[i]`, and the vocabulary's mean there."""

    def read(states: Tensor, rows: Tensor, tokens: Tensor) -> Tensor:
        log_probs = backbone.logits(states).log_softmax(1, dtype=torch.float32)
        return torch.stack([log_probs[rows, tokens], log_probs.mean(1)[rows]])

    budget = _CPU_LOGITS if hidden.device.type == "cpu" else _ACCELERATOR_LOGITS
    size = max(256, budget // backbone.model.config.vocab_size)
    chunks = hidden.split(size)
    nodes, order = nodes.sort()
    counts = (nodes // size).bincount(minlength=len(chunks)).tolist()
    *earlier, last = zip(chunks, (nodes % size).split(counts), labels[order].split(counts), strict=True)
    # The backward pass starts with the last chunk, so keeping that one adds nothing to the peak.
    parts = [*(checkpoint(read, *chunk, use_reentrant=False) for chunk in earlier), read(*last)]
    label, mean = torch.cat(parts, 1)[:, order.argsort()]
    return label, mean
