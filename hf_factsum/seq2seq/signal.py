"""DASum's factual signal as tokens."""

from typing import Any


def signal_text(tokenizer: Any, factual: bool) -> str:
    """The second text of the pair (source, signal), with a separator where the tokenizer's pairs have none."""
    separates = tokenizer.num_special_tokens_to_add(pair=True) > tokenizer.num_special_tokens_to_add()
    return f"{'' if separates else tokenizer.eos_token}{factual}"


def signal_ending(tokenizer: Any, factual: bool) -> tuple[int, list[int]]:
    """How many special tokens close a source, and the tokens that stand in their place with the signal."""
    alone = tokenizer("a", return_special_tokens_mask=True)["special_tokens_mask"]
    closing = alone[::-1].index(0)
    return closing, tokenizer("a", signal_text(tokenizer, factual))["input_ids"][len(alone) - closing :]
