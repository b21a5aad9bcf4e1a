"""The one input format: how text becomes a model's tokens, decided once and saved with the model."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, NamedTuple, Self

import torch

from hf_factsum.checkpoints import save_settings, saved_settings
from hf_factsum.errors import InputError
from hf_factsum.seq2seq.models import base_model, max_positions
from hf_factsum.seq2seq.offsets import piece_offsets
from hf_factsum.seq2seq.signal import signal_ending, signal_text
from hf_factsum.text.words import tidy, tidy_places, under_headline

SAVED_AS = "hf_factsum"
_USUAL_SOURCE, _USUAL_TARGET = 1024, 128
_SAMPLE, _MOST_UNKNOWN = 2000, 0.02  # characters, and a share of their letters
_NO_LIMIT = 1_000_000  # tokenizers without a limit report a huge one


class Source(NamedTuple):
    ids: list[int]
    seen: str  # the part of the text that `ids` cover
    shortened: bool


@dataclass(frozen=True)
class InputFormat:
    """What every step gives the model. A field left at None is taken from the checkpoint.

    Attributes:
        prefix: The task prefix, such as T5's `summarize: `.
        headline: Whether the `headline` column goes before the document.
        lang: For mBART and other models with language tokens: `cs`, or the tokenizer's own code (`cs_CZ`).
        max_source_tokens: Where a source is cut, the prefix and special tokens included.
        max_target_tokens: Where a summary is cut, in training and in decoding.
        signal: Whether DASum's factual signal, a separator and `True`, follows each source.
    """

    prefix: str | None = None
    headline: bool | None = None
    lang: str | None = None
    max_source_tokens: int | None = None
    max_target_tokens: int | None = None
    signal: bool | None = None

    def over(self, other: "InputFormat") -> Self:
        """These settings, with `other`'s for those that are not set."""
        return replace(self, **{name: value for name, value in asdict(other).items() if getattr(self, name) is None})

    @classmethod
    def saved_in(cls, model: Any, tokenizer: Any) -> Self:
        """`model` may be None."""
        return cls(**saved_settings(SAVED_AS, None if model is None else base_model(model).config, tokenizer))

    def save_in(self, model: Any, tokenizer: Any) -> None:
        save_settings(SAVED_AS, asdict(self), base_model(model).config, tokenizer)

    def completed(self, model: Any, tokenizer: Any) -> Self:
        """Fills in the saved format, then the checkpoint's own limits, and checks the result. `model` may be None."""
        base = None if model is None else base_model(model)
        config = getattr(base, "config", None)
        decodes_up_to = (base.generation_config.max_length or 0) if base else 0
        source_limit, target_limit = (max_positions(model, side) if base else None for side in ("encoder", "decoder"))
        stated = tokenizer.model_max_length if tokenizer.model_max_length < _NO_LIMIT else None
        task = (getattr(config, "task_specific_params", None) or {}).get("summarization", {})
        defaults = InputFormat(
            prefix=task.get("prefix", "summarize: " if getattr(config, "model_type", None) == "t5" else ""),
            headline=False,
            signal=False,
            max_source_tokens=min(filter(None, (stated, source_limit)), default=_USUAL_SOURCE),
            max_target_tokens=min(max(decodes_up_to, _USUAL_TARGET), target_limit or _NO_LIMIT),
        )
        result = self.over(self.saved_in(model, tokenizer)).over(defaults)
        signal = [signal_text(tokenizer, False)] if result.signal else []
        for name, limit, framing in (
            ("max_source_tokens", source_limit, len(tokenizer(result.prefix, *signal)["input_ids"])),
            ("max_target_tokens", target_limit, tokenizer.num_special_tokens_to_add()),
        ):
            value = getattr(result, name)
            if limit is not None and value > limit:
                raise InputError(f"`{name}` is {value}, but the model has only {limit} positions.")
            if value <= framing:
                raise InputError(f"`{name}` is {value}, which leaves no room for text.")
        if result.lang:
            if not (codes := language_codes(tokenizer)):
                raise InputError("`lang` picks the language token of models such as mBART. This model has none.")
            matches = [code for code in codes if result.lang in (code, code.split("_")[0])]
            if not matches:
                raise InputError(
                    f"The model has no language {result.lang!r}. Set `lang` to one of: {', '.join(codes)}."
                )
            result = replace(result, lang=matches[0])
        return result

    def source_text(self, document: str, headline: str | None = None) -> str:
        return under_headline(document, headline) if self.headline else document

    def encode_sources(self, tokenizer: Any, texts: Sequence[str]) -> list[Source]:
        """Cuts each text at the limit, and says how much of it the model sees."""
        self._set_language(tokenizer)
        prefix, texts = self.prefix or "", list(map(tidy, texts))
        encoded = tokenizer(
            [prefix + text for text in texts],
            return_special_tokens_mask=True,
            return_offsets_mapping=tokenizer.is_fast,
            verbose=False,
        )
        closing, ending = signal_ending(tokenizer, True) if self.signal else (0, [])
        limit = self.max_source_tokens and self.max_source_tokens + closing - len(ending)
        sources = []
        for row, text in enumerate(texts):
            whole = encoded["input_ids"][row]
            ids, last = _cut(whole, encoded["special_tokens_mask"][row], limit)
            shortened, body = len(ids) < len(whole), ids[: len(ids) - closing]
            ids = body + ending
            if not shortened:
                sources.append(Source(ids, text, False))
            elif tokenizer.is_fast:
                sources.append(Source(ids, text[: encoded["offset_mapping"][row][last][1] - len(prefix)], True))
            else:
                seen = tokenizer.decode(body, skip_special_tokens=True, use_source_tokenizer=True)
                sources.append(Source(ids, seen.removeprefix(prefix), True))
        return sources

    def negated(self, tokenizer: Any, ids: list[int]) -> list[int]:
        """A source's tokens with the signal `False`."""
        if not self.signal:
            return ids
        true, false = (signal_ending(tokenizer, factual)[1] for factual in (True, False))
        return ids[: -len(true)][: self.max_source_tokens and self.max_source_tokens - len(false)] + false

    def encode_with_offsets(
        self, tokenizer: Any, texts: Sequence[str]
    ) -> list[tuple[list[int], list[tuple[int, int]]]]:
        """`encode_targets`, with each token's characters. A special token has none."""
        self._set_language(tokenizer)
        options = {"return_special_tokens_mask": True, "return_offsets_mapping": tokenizer.is_fast, "verbose": False}
        encoded, rows = tokenizer(text_target=list(map(tidy, texts)), **options), []
        for row, (text, special) in enumerate(zip(texts, encoded["special_tokens_mask"], strict=True)):
            offsets = (
                encoded["offset_mapping"][row] if tokenizer.is_fast else piece_offsets(tokenizer, tidy(text), special)
            )
            place = tidy_places(text)
            offsets = [(place[start], place[end]) for start, end in offsets]
            ids, places = (
                _cut(each, special, self.max_target_tokens)[0] for each in (encoded["input_ids"][row], offsets)
            )
            rows.append((ids, places))
        return rows

    def encode_targets(self, tokenizer: Any, texts: Sequence[str]) -> list[list[int]]:
        if not texts:
            return []
        self._set_language(tokenizer)
        encoded = tokenizer(text_target=list(map(tidy, texts)), return_special_tokens_mask=True, verbose=False)
        pairs = zip(encoded["input_ids"], encoded["special_tokens_mask"], strict=True)
        return [_cut(ids, special, self.max_target_tokens)[0] for ids, special in pairs]

    def language_options(self, model: Any, tokenizer: Any) -> dict[str, Any]:
        """Generation options that start decoding the way the training labels start."""
        if not (self.lang and language_codes(tokenizer)):
            return {}
        language = language_codes(tokenizer)[self.lang]
        labels = self.encode_targets(tokenizer, [""])[0]
        if labels[0] == language:  # mBART-50, M2M-100: `lang X </s>`
            return {"decoder_start_token_id": labels[-1], "forced_bos_token_id": language}
        start = base_model(model).prepare_decoder_input_ids_from_labels(torch.tensor([labels]))[0, 0]
        return {"decoder_start_token_id": int(start), "forced_bos_token_id": None}  # mBART-25: `X </s> lang`

    def _set_language(self, tokenizer: Any) -> None:
        # These tokenizers assume English unless told.
        if self.lang and language_codes(tokenizer) and (tokenizer.src_lang, tokenizer.tgt_lang) != (self.lang,) * 2:
            tokenizer.src_lang = tokenizer.tgt_lang = self.lang
            tokenizer.init_kwargs.update(src_lang=self.lang, tgt_lang=self.lang)


def knows_letters(tokenizer: Any, text: str) -> bool:
    """A model that lacks a language's letters writes fragments of words, and the checker can pass those."""
    letters = Counter(filter(str.isalpha, tidy(text[:_SAMPLE])))
    lacking = [each for each in letters if not each.isascii() and tokenizer.unk_token_id in tokenizer.encode(each)]
    return sum(letters[each] for each in lacking) <= _MOST_UNKNOWN * letters.total()


def language_codes(tokenizer: Any) -> dict[str, int]:
    """The tokenizer's language tokens; empty for most models."""
    if not hasattr(type(tokenizer), "src_lang"):
        return {}
    codes = getattr(tokenizer, "lang_code_to_id", None)
    return codes or {token: tokenizer.convert_tokens_to_ids(token) for token in tokenizer.extra_special_tokens}


def _cut(ids: list[Any], special: list[int], limit: int | None) -> tuple[list[Any], int]:
    """At most `limit` ids, the closing special tokens kept, and the place of the last token of text."""
    if limit is None or len(ids) <= limit:
        return ids, len(ids) - 1
    closing = special[::-1].index(0)
    return ids[: limit - closing] + ids[len(ids) - closing :], limit - closing - 1


def pad_rows(rows: Sequence[Sequence[int]], value: int) -> torch.Tensor:
    """Pads on the right, whatever side the tokenizer prefers: encoders count positions from the left."""
    width = max(1, max(map(len, rows), default=0))
    return torch.tensor([[*row, *[value] * (width - len(row))] for row in rows], dtype=torch.long).view(-1, width)


def pad_sources(rows: Sequence[Sequence[int]], tokenizer: Any) -> dict[str, torch.Tensor]:
    input_ids, lengths = pad_rows(rows, tokenizer.pad_token_id), torch.tensor([len(row) for row in rows])
    return {"input_ids": input_ids, "attention_mask": (torch.arange(input_ids.shape[1]) < lengths[:, None]).long()}
