"""What model-based scorers share: loading a model once, and running it in batches."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from math import inf
from typing import Any
from weakref import WeakValueDictionary

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoTokenizer

from hf_factsum.checkpoints import load, window_tokens
from hf_factsum.errors import unknown
from hf_factsum.fingerprint import fingerprint
from hf_factsum.hardware import (
    Result,
    batches_by_length,
    default_device,
    encoder_batch_tokens,
    fast_bf16,
    named_device,
    run_batches,
)
from hf_factsum.kernels import fast_kernels
from hf_factsum.model_files import local_revision
from hf_factsum.scorers.base import GroupScorer

_DTYPES = {"float32": torch.float32, "bfloat16": torch.bfloat16, "float16": torch.float16}
_CPU_PADDING = 48  # tokens; more cost a processor as much as another call does

_loaded: WeakValueDictionary[Any, "Encoder"] = WeakValueDictionary()


@dataclass(kw_only=True)
class ModelScorer(GroupScorer):
    """A scorer that runs a model.

    Attributes:
        dtype: `float32`, `bfloat16` or `float16`. The default is bf16 on hardware that has it, otherwise fp32.
        device: The GPU if there is one.
    """

    dtype: str | None = None
    device: str | None = None

    def __post_init__(self) -> None:
        self._device = named_device(self.device) if self.device else default_device()
        dtype = self.dtype or ("bfloat16" if fast_bf16(self._device) else "float32")
        if dtype not in _DTYPES:
            raise unknown("`dtype`", dtype, _DTYPES)
        self._dtype = _DTYPES[dtype]

    def settings(self) -> Any:
        return [self.keys, asdict(self), str(self._dtype)]

    def rows_at_a_time(self) -> int:
        return 32 if self._device.type == "cpu" else 1024

    def load(self, load_model: Callable[..., Any], name: str, **options: Any) -> "Encoder":
        """Scorers that ask for the same model hold one copy, which goes with the last of them."""
        key = (load_model, name, local_revision(name), self._dtype, self._device, *options.items())
        if (encoder := _loaded.get(key)) is None:
            model = load_model(name, dtype=self._dtype, **options).to(self._device)
            encoder = _loaded[key] = Encoder(model, load(AutoTokenizer, name))
        return encoder


class Encoder:
    """A frozen model with its tokenizer."""

    def __init__(self, model: Any, tokenizer: Any) -> None:
        self.model, self.tokenizer = model.eval().requires_grad_(False), tokenizer
        self.max_tokens = window_tokens(model.config, tokenizer)

    @cached_property
    def fingerprint(self) -> str:
        return fingerprint(self.model, self.tokenizer)

    @torch.inference_mode()
    def run(
        self, rows: Sequence[Mapping[str, list[int]]], forward: Callable[..., Sequence[Result]], precise: bool = False
    ) -> list[Result]:
        """Runs tokenized `rows` in batches of similar length. `forward` gives a result for each row of one."""
        device = self.model.device

        def padded(batch: list[int], name: str) -> Tensor:
            value = (self.tokenizer.pad_token_id or 0) if name == "input_ids" else 0
            return pad_sequence([torch.tensor(rows[row][name]) for row in batch], True, value).to(device)

        def run_batch(batch: list[int]) -> Sequence[Result]:
            # A trainer's mixed precision must not change scores.
            with torch.autocast(device.type, enabled=False), fast_kernels(device, precise):
                return forward(**{name: padded(batch, name) for name in rows[0]})

        lengths, padding = [len(row["input_ids"]) for row in rows], _CPU_PADDING if device.type == "cpu" else inf
        batches = batches_by_length(lengths, encoder_batch_tokens(device), max_padding=padding)
        return run_batches(run_batch, batches, lambda _: f"{self.model.name_or_path} does not fit: use a smaller one.")
