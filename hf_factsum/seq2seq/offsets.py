"""Tokens' characters for a tokenizer that does not give them."""

import re
from itertools import accumulate, pairwise, takewhile
from typing import Any


def piece_offsets(tokenizer: Any, text: str, special: list[int]) -> list[tuple[int, int]]:
    """For Marian's. SentencePiece splits each word by itself."""
    offsets = [(0, 0)] * len(list(takewhile(bool, special)))
    for word in re.finditer(r"\S+", text):
        pieces = tokenizer.convert_ids_to_tokens(tokenizer(text_target=word[0], add_special_tokens=False)["input_ids"])
        lengths = (1 if piece == tokenizer.unk_token else len(piece.lstrip("▁")) for piece in pieces[:-1])
        edges = [min(edge, word.end()) for edge in accumulate(lengths, initial=word.start())]
        offsets += list(pairwise([*edges, word.end()]))[: len(pieces)]
    return [*offsets, *[(0, 0)] * len(special)][: len(special)]
