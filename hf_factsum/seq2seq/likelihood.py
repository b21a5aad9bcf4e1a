"""Differentiable log-probabilities of many summaries for each source.

Shapes: B sources, C summaries in all, L their longest length, N nodes in their prefix trees.
"""

from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.utils.checkpoint import checkpoint

from hf_factsum.seq2seq.backbone import Attention, Backbone, find_backbone
from hf_factsum.seq2seq.models import base_model, max_positions, require_positions
from hf_factsum.seq2seq.prefix_tree import PrefixTree, build_prefix_tree
from hf_factsum.seq2seq.source import encode_sources, repeated_sources

IGNORED = -100  # a label that is padding
_CPU_LOGITS, _ACCELERATOR_LOGITS = 2**26, 2**27  # how many logits exist at a time


class TokenLogProbs(NamedTuple):
    """Both are [C, L], fp32, and 0 at padding."""

    label: Tensor
    vocabulary_mean: Tensor  # what label smoothing needs


def token_log_probs(
    model: Any, input_ids: Tensor, attention_mask: Tensor, labels: Tensor, source_of_label: Tensor
) -> TokenLogProbs:
    """Teacher-forces `labels` [C, L], each against row `source_of_label` [C] of `input_ids` [B, length].

    The result and its gradients are those of the model's `forward` on repeated sources. But each source is encoded and
    projected once, a shared prefix is decoded once, padding is skipped, and only a bounded number of logits exist.
    """
    return teacher_force(model, input_ids, attention_mask, labels, source_of_label)[0]


def teacher_force(
    model: Any,
    input_ids: Tensor,
    attention_mask: Tensor,
    labels: Tensor,
    source_of_label: Tensor,
    shift: Tensor | None = None,
) -> tuple[TokenLogProbs, Callable[[], Tensor]]:
    """`token_log_probs`, and a function for the decoder's last states, [C, L, width].

    `shift` [B, width] is added to the embedding of each of a source's tokens.
    """
    require_positions(max_positions(model, "decoder"), labels.shape[1])
    real = labels != IGNORED
    decoder_input_ids = _decoder_inputs(base_model(model), labels)
    backbone = find_backbone(model)
    if backbone is None:
        sources = repeated_sources(model, input_ids, attention_mask, source_of_label, shift)
        output = model(**sources, decoder_input_ids=decoder_input_ids, use_cache=False, output_hidden_states=True)
        log_probs = output.logits.float().log_softmax(2)
        label = log_probs.gather(2, labels.clamp(min=0)[..., None])[..., 0]
        return TokenLogProbs(label * real, log_probs.mean(2) * real), lambda: output.decoder_hidden_states[-1]

    tree = build_prefix_tree(decoder_input_ids, real, source_of_label, len(input_ids))
    hidden = _decode(backbone, tree, encode_sources(backbone.model, input_ids, attention_mask, shift))
    flat = _read_out(backbone, hidden, tree.node_of_token[real], labels[real])
    found = TokenLogProbs(*(values.new_zeros(real.shape).masked_scatter(real, values) for values in flat))
    return found, lambda: backbone.last_states(hidden)[tree.node_of_token]


def cross_entropy(log_probs: TokenLogProbs, smoothing: float) -> Tensor:
    """Summed over the tokens."""
    return -((1 - smoothing) * log_probs.label + smoothing * log_probs.vocabulary_mean).sum()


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
        return _Pick.apply(backbone.logits(states), rows, tokens)

    budget = _CPU_LOGITS if hidden.device.type == "cpu" else _ACCELERATOR_LOGITS
    size = max(1, budget // backbone.model.config.vocab_size)
    # Counted from the end, so that the last chunk is the full one.
    starts = sorted({0, *range(len(hidden) - size, 0, -size)})
    nodes, order = nodes.sort()
    cuts = torch.searchsorted(nodes, nodes.new_tensor(starts[1:])).tolist()
    rows = [part - start for part, start in zip(nodes.tensor_split(cuts), starts, strict=True)]
    chunks = hidden.split([end - start for start, end in pairwise([*starts, len(hidden)])])
    *earlier, last = zip(chunks, rows, labels[order].tensor_split(cuts), strict=True)
    # The backward pass starts with the last chunk, so keeping that one adds nothing to the peak.
    parts = [*(checkpoint(read, *chunk, use_reentrant=False) for chunk in earlier), read(*last)]
    label, mean = torch.cat(parts, 1)[:, order.argsort()]
    return label, mean


class _Pick(torch.autograd.Function):
    """`log_softmax(logits)[rows, tokens]` over those rows' means. Autograd would make four copies of the logits."""

    @staticmethod
    def forward(context: Any, logits: Tensor, rows: Tensor, tokens: Tensor) -> Tensor:
        log_probs = logits.log_softmax(1, dtype=torch.float32)
        context.save_for_backward(log_probs, rows, tokens)
        return torch.stack([log_probs[rows, tokens], log_probs.mean(1)[rows]])

    @staticmethod
    def backward(context: Any, incoming: Tensor) -> tuple[Tensor, None, None]:
        log_probs, rows, tokens = context.saved_tensors
        of_label, of_mean = incoming.new_zeros(2, len(log_probs)).index_add_(1, rows, incoming)[..., None]
        gradient = log_probs.exp().mul_(-of_label - of_mean).add_(of_mean / log_probs.shape[1])
        return gradient.index_put_((rows, tokens), incoming[0], accumulate=True), None, None
