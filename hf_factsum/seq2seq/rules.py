"""The logits processors of a generation config, applied to as few rows and with as few copies as they allow."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from transformers.generation import logits_process as stock


class NoRepeatedPhrases(stock.LogitsProcessor):
    """Bans a word that has followed the same three words before, if it is a single token.

    To ban a part of a word, as `no_repeat_ngram_size` does, misspells a name that recurs, and rules out 4.7 after 4.5.
    `starts` [vocabulary] marks the tokens that start a word.
    """

    _BEFORE = 3  # words

    def __init__(self, starts: Tensor) -> None:
        self._starts = starts

    def __call__(self, input_ids: Tensor, scores: Tensor) -> Tensor:
        if input_ids.shape[1] <= self._BEFORE:
            return scores
        starts = self._starts[input_ids.clamp(max=len(self._starts) - 1)]
        place, empty = starts.cumsum(1), functional.pad(torch.zeros_like(input_ids), (0, 1))
        words = empty.scatter_add(1, place, (input_ids + 1) ** 3)  # in effect one number for each distinct word
        before = (place[:, :, None] - torch.arange(self._BEFORE, device=place.device)).clamp(min=0)
        phrases = words.gather(1, before.flatten(1)).view_as(before)  # the words that end with each token's own
        whole = starts[:, 1:] & functional.pad(starts[:, 2:], (0, 1), value=True)
        repeats = (phrases[:, :-1] == phrases[:, -1:]).all(2) & whole
        return scores.scatter_add_(1, input_ids[:, 1:], torch.where(repeats, -torch.inf, 0.0))


# These add a constant or minus infinity that depends on the hypothesis alone, or force a token. They give the same
# result before the diversity penalty as after it, unless they force.
_ADDITIVE = {
    NoRepeatedPhrases,
    stock.NoRepeatNGramLogitsProcessor,
    stock.MinLengthLogitsProcessor,
    stock.MinNewTokensLengthLogitsProcessor,
    stock.ForcedBOSTokenLogitsProcessor,
    stock.ForcedEOSTokenLogitsProcessor,
    stock.NoBadWordsLogitsProcessor,
    stock.SequenceBiasLogitsProcessor,
    stock.SuppressTokensLogitsProcessor,
    stock.SuppressTokensAtBeginLogitsProcessor,
}
# These do not care which document a row belongs to.
_ROW_WISE = _ADDITIVE | {
    stock.RepetitionPenaltyLogitsProcessor,
    stock.ExponentialDecayLengthPenalty,
    stock.InfNanRemoveLogitsProcessor,
    stock.LogitNormalization,
    stock.TemperatureLogitsWarper,
    stock.TopKLogitsWarper,
    stock.TopPLogitsWarper,
    stock.MinPLogitsWarper,
    stock.TypicalLogitsWarper,
    stock.EpsilonLogitsWarper,
    stock.EtaLogitsWarper,
}


class Rules:
    def __init__(self, processors: list[Any]) -> None:
        self.processors = processors
        kinds = {type(processor) for processor in processors}
        self.additive, self.row_wise = kinds <= _ADDITIVE, kinds <= _ROW_WISE

    def forces_token(self, length: int) -> bool:
        """Whether the token after `length` tokens is forced, which overrides any penalty on it."""
        return any(
            (type(rule) is stock.ForcedBOSTokenLogitsProcessor and length == 1)
            or (type(rule) is stock.ForcedEOSTokenLogitsProcessor and length == rule.max_length - 1)
            for rule in self.processors
        )

    def __call__(self, sequences: Tensor, scores: Tensor) -> Tensor:
        """`scores` [rows, vocabulary] after `sequences` [rows, length]. It may be overwritten."""
        length = sequences.shape[1]
        for rule in self.processors:
            # The stock forms of the three rules that summarizers use at every step copy the scores several times.
            if type(rule) is stock.NoRepeatNGramLogitsProcessor:
                _block_repeats(sequences, scores, rule.ngram_size)
            elif type(rule) is stock.MinLengthLogitsProcessor:
                if length < rule.min_length:
                    scores.index_fill_(1, rule.eos_token_id, -torch.inf)
            elif type(rule) is stock.MinNewTokensLengthLogitsProcessor:
                if length - rule.prompt_length_to_skip < rule.min_new_tokens:
                    scores.index_fill_(1, rule.eos_token_id, -torch.inf)
            else:
                scores = rule(sequences, scores)
        return scores


def _block_repeats(sequences: Tensor, scores: Tensor, size: int) -> None:
    length = sequences.shape[1]
    if length >= size:
        ngrams = sequences.unfold(1, size, 1)
        repeats = (ngrams[:, :, :-1] == sequences[:, None, length - size + 1 :]).all(2)
        scores.scatter_add_(1, ngrams[:, :, -1], torch.where(repeats, -torch.inf, 0.0))
