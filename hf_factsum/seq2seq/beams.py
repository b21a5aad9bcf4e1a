"""Beam search and diverse beam search (Vijayakumar et al., 2016), on tensors throughout.

With one group it follows the installed transformers, and with several it follows 4.56.2, the last release that had
them. The two differ in when a search counts as done and in what pads the output.

Shapes: B documents, G groups of S beams, T the longest output, W tokens considered for each beam.
"""

import torch
from torch import Tensor

from hf_factsum.seq2seq.decoders import Decoder, Prediction
from hf_factsum.seq2seq.plan import Plan

_UNUSED_BEAM = -1e9  # at the start only the first beam of a group counts


class _Pools:
    """The best S finished hypotheses of each group, best first."""

    def __init__(self, sequences: Tensor) -> None:
        self.sequences = sequences.clone()  # [B, G, S, T]
        self.lengths = torch.zeros_like(sequences[..., 0])
        self.scores = torch.full(self.lengths.shape, -torch.inf, device=sequences.device)

    def add(self, sequences: Tensor, length: int, scores: Tensor, finished: Tensor) -> None:
        scores = torch.cat([self.scores, scores.masked_fill(~finished, -torch.inf)], 2)
        order = scores.argsort(dim=2, descending=True, stable=True)[:, :, : finished.shape[2]]
        self.scores = scores.gather(2, order)
        self.lengths = torch.cat([self.lengths, torch.full_like(self.lengths, length)], 2).gather(2, order)
        self.sequences = torch.cat([self.sequences, sequences], 2).take_along_dim(order[..., None], 2)

    def best(self, count: int, pad: int) -> tuple[Tensor, Tensor]:
        scores, order = self.scores.flatten(1).topk(count)
        lengths = self.lengths.flatten(1).gather(1, order).flatten()
        sequences = self.sequences.flatten(1, 2).take_along_dim(order[..., None], 1).flatten(0, 1)
        places = torch.arange(int(lengths.max()), device=lengths.device)
        return sequences[:, : len(places)].masked_fill(places >= lengths[:, None], pad), scores.flatten()


class BeamSearch:
    def __init__(self, plan: Plan) -> None:
        self.plan, self.config = plan, plan.config
        self.size, self.diverse = plan.slots // plan.groups, plan.groups > 1
        # Enough continuations that S remain if every beam offers every end token.
        self.considered = max(2, 1 + len(plan.eos)) * self.size
        documents, self.length = plan.prompt.shape
        self.sequences = plan.prompt.new_full((documents, plan.groups, self.size, self.config.max_length), plan.pad)
        self.sequences[..., : self.length] = plan.prompt[:, None, None]
        self.scores = torch.full(self.sequences.shape[:3], _UNUSED_BEAM, device=plan.prompt.device)
        self.scores[:, :, 0] = 0
        self.done = torch.zeros_like(self.scores[:, :, 0], dtype=torch.bool)
        self.pools = _Pools(self.sequences)

    def run(self, decoder: Decoder) -> tuple[Tensor, Tensor]:
        """The best sequences of each document, `[B * num_return_sequences, length]`, and their scores."""
        plan, size = self.plan, self.size
        first_slots = torch.arange(0, plan.slots, size, device=self.done.device)[:, None]
        beams = torch.zeros_like(self.sequences[..., 0])
        while self.length < self.config.max_length and not self.done.all():
            prediction = decoder.step(
                self.sequences.flatten(1, 2)[..., : self.length],
                (first_slots + beams).flatten(1),
                (~self.done).repeat_interleave(size, 1),
            )
            beams = self._advance(*self._choose(prediction))
        if self.diverse:
            still_running = ~self.done[..., None].expand_as(self.scores)
            self.pools.add(self.sequences, self.length, self._normalized(self.scores, self.length), still_running)
        # The stock search takes a padding id of 0 (T5's) for "none" and pads with the end token.
        pad = plan.pad if self.diverse or plan.pad or not len(plan.eos) else int(plan.eos[0])
        return self.pools.best(self.config.num_return_sequences, pad)

    def _choose(self, prediction: Prediction) -> tuple[Tensor, ...]:
        """Each group's best continuations as scores, beams and tokens `[B, G, considered]`, and which S run on."""
        plan, size = self.plan, self.size
        log_probs = prediction.logits.log_softmax(1)
        rows, vocabulary = prediction.row_of_slot.unflatten(1, (plan.groups, size)), log_probs.shape[1]
        history = self.sequences[..., : self.length]
        penalty = self.config.diversity_penalty if self.diverse else 0.0

        shortlist = plan.rules.additive if self.diverse else plan.rules.row_wise
        if shortlist:
            # Earlier groups can penalise at most `slots - size` tokens, so the rest of the vocabulary never matters.
            log_probs = plan.rules(history.flatten(0, 2)[prediction.slot_of_row], log_probs)
            log_probs, vocabulary_ids = log_probs.topk(min(self.considered + plan.slots - size, vocabulary))
            if plan.rules.forces_token(self.length):
                penalty = 0.0
        else:
            vocabulary_ids = torch.arange(vocabulary, device=rows.device).expand_as(log_probs)

        taken = log_probs.new_zeros(len(rows), vocabulary) if penalty else None
        choices = []
        for group in range(plan.groups):
            values, ids = log_probs[rows[:, group]], vocabulary_ids[rows[:, group]].flatten(1)  # [B, S, W], [B, S * W]
            if taken is not None:
                values -= penalty * taken.gather(1, ids).view_as(values)
            if not shortlist:
                values = plan.rules(history[:, group].flatten(0, 1), values.flatten(0, 1)).reshape(values.shape)
            scores, places = (values + self.scores[:, group, :, None]).flatten(1).topk(self.considered)
            tokens = ids.gather(1, places).masked_fill_(self.done[:, group, None], plan.pad)
            running = self._ends(tokens).byte().argsort(dim=1, stable=True)[:, :size]
            if taken is not None:
                taken.scatter_add_(1, tokens.gather(1, running), torch.ones_like(scores))
            choices.append((scores, places // values.shape[2], tokens, running))
        return tuple(torch.stack(part, 1) for part in zip(*choices, strict=True))

    def _advance(self, scores: Tensor, beams: Tensor, tokens: Tensor, running: Tensor) -> Tensor:
        """Pools what ends, extends what runs on, and returns the beam that each new beam came from."""
        config, size = self.config, self.size
        finished, last_tokens = self._ends(tokens[..., :size]), tokens[..., :size]
        if not self.diverse and self.length + 1 == config.max_length:
            finished = torch.ones_like(finished)
        if self.diverse and len(self.plan.eos) > 1:
            last_tokens = self.plan.eos[0].expand_as(last_tokens)
        self.pools.add(
            self._extended(beams[..., :size], last_tokens),
            self.length + 1,
            self._normalized(scores[..., :size], self.length + 1),
            finished & ~self.done[..., None],
        )
        beams, self.scores = beams.gather(2, running), scores.gather(2, running)
        self.sequences = self._extended(beams, tokens.gather(2, running))
        self.length += 1

        worst = self.pools.scores[..., -1]
        settled = worst > -torch.inf
        if config.early_stopping is not True:
            hopeful = config.early_stopping == "never" and config.length_penalty > 0
            best = (scores if self.diverse else self.scores)[..., 0]
            settled &= worst >= self._normalized(best, config.max_length if hopeful else self.length)
        self.done |= settled
        return beams

    def _extended(self, beams: Tensor, tokens: Tensor) -> Tensor:
        sequences = self.sequences.take_along_dim(beams[..., None], 2)
        sequences[..., self.length] = tokens
        return sequences

    def _ends(self, tokens: Tensor) -> Tensor:
        return (tokens[..., None] == self.plan.eos).any(-1)

    def _normalized(self, scores: Tensor, length: int) -> Tensor:
        return scores / (length - self.plan.prompt.shape[1]) ** self.config.length_penalty
