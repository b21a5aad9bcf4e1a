"""One decoding step for all hypotheses of a batch.

Shapes: B documents, K hypotheses ("slots") for each, R rows actually computed, V vocabulary entries.
"""

import inspect
from dataclasses import dataclass
from functools import partial
from typing import Protocol

import torch
from torch import Tensor, nn
from torch.nn import functional

from hf_factsum.seq2seq.backbone import Attention, Backbone
from hf_factsum.seq2seq.models import base_model, learns_prompts, max_positions, require_positions
from hf_factsum.seq2seq.source import encode_sources, repeated_sources

_FIRST_CAPACITY = 32  # steps that the cache holds before it first doubles


@dataclass
class Prediction:
    logits: Tensor  # [R, V], fp32; the caller may overwrite it
    row_of_slot: Tensor  # [B, K]; arbitrary for a slot that is not live
    slot_of_row: Tensor  # [R], into the flattened slots


class Decoder(Protocol):
    def step(self, sequences: Tensor, parents: Tensor, live: Tensor) -> Prediction:
        """Predicts what follows `sequences` [B, K, length].

        `parents` [B, K] is the slot that each one extends, and `live` [B, K] marks those whose prediction is wanted.
        A slot that is not live has no live children.
        """
        ...


class SharedSourceDecoder:
    """Keeps one copy of each source's keys and values, and folds its hypotheses into the query axis.

    A document's hypotheses form a tree. Its cache holds each node once, in the order of writing, and a mask shows each
    hypothesis its own ancestors, so nothing is reordered when beams change places. Equal hypotheses are computed once,
    finished ones not at all, and a finished document leaves the batch.
    """

    def __init__(self, backbone: Backbone, input_ids: Tensor, attention_mask: Tensor, slots: int) -> None:
        self.backbone, self.slots, self.device = backbone, slots, input_ids.device
        self.limit = max_positions(backbone.model, "decoder")
        states = encode_sources(backbone.model, input_ids, attention_mask)
        lengths = torch.tensor([len(state) for state in states], device=self.device)
        real = torch.arange(max(map(len, states)), device=self.device) < lengths[:, None]
        self.source_mask = None if real.all() else real[:, None, None, :]
        packed, (document, place) = torch.cat(states), real.nonzero().unbind(1)

        def unpack(projected: Tensor) -> Tensor:
            padded = projected.new_zeros(len(real), projected.shape[1], real.shape[1], projected.shape[2])
            padded[document, :, place] = projected
            return padded

        # For each layer, keys and values: [documents, heads, entries, head size].
        self.source = [[unpack(part) for part in layer.source.key_value(packed)] for layer in backbone.layers]
        self.own = [[part[:, :, :0].clone() for part in pair] for pair in self.source]

        self.position = 0
        self.documents = torch.arange(len(states), device=self.device)  # those still in the batch
        self.node_of_slot = self.documents.new_zeros(len(states), slots)  # among the document's newest nodes
        self.ancestors = real.new_zeros(len(states), 1, 0)  # [documents, newest nodes, cache entries]
        self.entry_positions = self.documents.new_zeros(0)

    def step(self, sequences: Tensor, parents: Tensor, live: Tensor) -> Prediction:
        require_positions(self.limit, sequences.shape[2])
        while self.position < sequences.shape[2]:  # more than once only for a decoder prompt
            hidden, row_of_slot, slot_of_row = self._advance(sequences[:, :, self.position], parents, live)
        return Prediction(self.backbone.logits(hidden).float(), row_of_slot, slot_of_row)

    def _advance(self, tokens: Tensor, parents: Tensor, live: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        self._drop_finished(live)
        row_of_slot = torch.zeros_like(parents)
        tokens, live = tokens[self.documents], live[self.documents]
        parent_node = self.node_of_slot.gather(1, parents[self.documents])

        # The first live slot with a given parent and token stands for all of them.
        identity = tokens * self.slots + parent_node
        first = ((identity[:, :, None] == identity[:, None, :]) & live[:, None, :]).byte().argmax(2)
        leads = live & (first == torch.arange(self.slots, device=self.device))
        self.node_of_slot = (leads.cumsum(1) - 1).clamp_(min=0).gather(1, first)
        document, slot = leads.nonzero().unbind(1)
        node = self.node_of_slot[document, slot]

        # Linear layers see a flat list of rows. Attention sees a grid of documents by nodes, padded with row 0.
        width = int(node.max()) + 1
        grid = document.new_zeros(len(self.documents), width)
        grid[document, node] = torch.arange(len(node), device=self.device)
        cells = document * width + node
        row_of_slot[self.documents] = grid.gather(1, self.node_of_slot)
        mask = self._add_nodes(parent_node[document, slot][grid])

        hidden = self.backbone.embed(tokens[document, slot], torch.full_like(slot, self.position))
        for layer, own, source in zip(self.backbone.layers, self.own, self.source, strict=True):
            hidden = layer(
                hidden,
                partial(self._attend_own, layer.own, own, mask, grid, cells),
                partial(self._attend, layer.source, source, self.source_mask, grid, cells),
            )
        self.position += 1
        return hidden, row_of_slot, self.documents[document] * self.slots + slot

    def _add_nodes(self, parent_node: Tensor) -> Tensor:
        """Appends a grid of nodes to the trees, and returns their attention mask over the cache."""
        documents, width = parent_node.shape
        inherited = self.ancestors.take_along_dim(parent_node[:, :, None], 1)
        itself = torch.eye(width, dtype=torch.bool, device=self.device).expand(documents, -1, -1)
        self.ancestors = torch.cat([inherited, itself], 2)
        self.entry_positions = functional.pad(self.entry_positions, (0, width), value=self.position)
        bias = self.backbone.distance_bias(self.position + 1)
        visible = 0.0 if bias is None else bias[:, None, self.position - self.entry_positions]
        return torch.where(self.ancestors[:, None], visible, -torch.inf).to(self.source[0][0].dtype).contiguous()

    def _attend_own(
        self, attention: Attention, cache: list[Tensor], mask: Tensor, grid: Tensor, cells: Tensor, hidden: Tensor
    ) -> Tensor:
        end = mask.shape[-1]
        start = end - grid.shape[1]
        for index, new in enumerate(attention.key_value(hidden)):
            old = cache[index]
            if old.shape[2] < end:
                capacity = max(2 * old.shape[2], _FIRST_CAPACITY * self.slots)
                cache[index] = old.new_empty(*old.shape[:2], capacity, old.shape[3])
                cache[index][:, :, :start] = old[:, :, :start]
            cache[index][:, :, start:end] = _on_grid(new, grid).transpose(1, 2)
        return self._attend(attention, [part[:, :, :end] for part in cache], mask, grid, cells, hidden)

    @staticmethod
    def _attend(
        attention: Attention, memory: list[Tensor], mask: Tensor | None, grid: Tensor, cells: Tensor, hidden: Tensor
    ) -> Tensor:
        attended = attention.attend(_on_grid(attention.query(hidden), grid), memory[0], memory[1], mask)
        return attended.flatten(0, 1).index_select(0, cells)

    def _drop_finished(self, live: Tensor) -> None:
        """Moves the last documents into the places of finished ones, so that no other cache entry is copied."""
        alive = live[self.documents].any(1)
        count = int(alive.sum())
        if count == len(alive):
            return
        holes, movers = (~alive[:count]).nonzero()[:, 0], alive[count:].nonzero()[:, 0] + count

        def compact(tensor: Tensor) -> Tensor:
            tensor[holes] = tensor[movers]
            return tensor[:count]

        for pair in (*self.source, *self.own):
            pair[:] = map(compact, pair)
        self.documents, self.node_of_slot = compact(self.documents), compact(self.node_of_slot)
        self.ancestors = compact(self.ancestors)
        if self.source_mask is not None:
            self.source_mask = compact(self.source_mask)


def _on_grid(rows: Tensor, grid: Tensor) -> Tensor:
    return rows.index_select(0, grid.flatten()).unflatten(0, grid.shape)


class OrdinaryDecoder:
    """Any encoder-decoder, through its own `forward` and cache, with the source repeated for each hypothesis."""

    def __init__(
        self, model: nn.Module, input_ids: Tensor, attention_mask: Tensor, slots: int, use_cache: bool
    ) -> None:
        self.model, self.limit = model, max_positions(model, "decoder")
        self.rows = torch.arange(len(input_ids) * slots, device=input_ids.device)
        self.inputs = repeated_sources(model, input_ids, attention_mask, self.rows // slots)
        self.use_cache = use_cache and not learns_prompts(model)
        # transformers renamed the argument, and older releases swallow the new name without a word.
        parameters = inspect.signature(base_model(model).forward).parameters
        self.cache_name = "cache" if "cache" in parameters else "past_key_values"

    def step(self, sequences: Tensor, parents: Tensor, live: Tensor) -> Prediction:
        require_positions(self.limit, sequences.shape[2])
        rows, tokens = self.rows.view_as(parents), sequences.flatten(0, 1)
        if (cache := self.inputs.get(self.cache_name)) is not None:
            cache.reorder_cache(rows.gather(1, parents).flatten())
            tokens = tokens[:, -1:]
        output = self.model(**self.inputs, decoder_input_ids=tokens.contiguous(), use_cache=self.use_cache)
        if self.use_cache:
            self.inputs[self.cache_name] = getattr(output, self.cache_name)
        return Prediction(output.logits[:, -1].float().to(rows.device), rows, self.rows)
