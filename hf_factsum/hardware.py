"""Choosing the device, the precision and the batch, and saying so when memory runs out."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from math import inf
from typing import TypeVar

import psutil
import torch
from huggingface_hub.constants import ENV_VARS_TRUE_VALUES

from hf_factsum import processes
from hf_factsum.errors import InputError

Result = TypeVar("Result")


def default_device() -> torch.device:
    if processes.count() > 1:
        processes.join()
    return torch.device("cuda", torch.cuda.current_device()) if torch.cuda.is_available() else torch.device("cpu")


def named_device(name: str | torch.device) -> torch.device:
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError) as error:
        raise InputError(f"`device` is {name!r}, which this machine does not have.") from error


def fast_bf16(device: torch.device) -> bool:
    """Whether bf16 is the default: where the hardware has it, unless `HF_FACTSUM_FP32` is set."""
    if os.environ.get("HF_FACTSUM_FP32", "").upper() in ENV_VARS_TRUE_VALUES:
        return False
    if device.type == "cpu":  # emulated bf16 is slower than fp32
        return torch.backends.mkldnn.is_available() and torch.cpu._is_avx512_bf16_supported()
    return device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)


def fast_precision(model: torch.nn.Module) -> torch.autocast:
    """A model that its owner has cast from fp32 keeps its precision."""
    weight = next(model.parameters())
    enabled = fast_bf16(weight.device) and weight.dtype == torch.float32
    return torch.autocast(weight.device.type, torch.bfloat16, enabled=enabled)


def encoder_batch_tokens(device: torch.device) -> int:
    """Larger batches are no faster."""
    return 1024 if device.type == "cpu" else 32768


def free_memory(device: torch.device) -> int:
    """In bytes."""
    if device.type == "cuda":
        reusable = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
        return torch.cuda.mem_get_info(device)[0] + reusable
    return int(psutil.virtual_memory().available)


def is_out_of_memory(error: BaseException) -> bool:
    return isinstance(error, torch.OutOfMemoryError | MemoryError) or "can't allocate memory" in str(error)


@contextmanager
def memory_advice(advice: str) -> Iterator[None]:
    try:
        yield
    except (RuntimeError, MemoryError) as error:
        if not is_out_of_memory(error):
            raise
        raise InputError(f"Out of memory. {advice}") from error


def batches_by_length(
    lengths: Sequence[int], max_tokens: int, max_rows: int | None = None, max_padding: float = inf
) -> Iterator[list[int]]:
    """Indices in batches of similar length, longest first, each of at most `max_tokens` with its padding.

    No row gets more than `max_padding` tokens of it.
    """
    order = sorted(range(len(lengths)), key=lambda index: -lengths[index])
    start = 0
    while start < len(order):
        longest = lengths[order[start]]
        size = max(1, min(max_tokens // max(1, longest), max_rows or len(order)))
        batch = [index for index in order[start : start + size] if longest - lengths[index] <= max_padding]
        yield batch
        start += len(batch)


def run_batches(
    run: Callable[[list[int]], Sequence[Result]], batches: Iterator[list[int]], advice: Callable[[int], str]
) -> list[Result]:
    """`run`'s results in index order. A batch that does not fit in memory is halved, down to one index."""
    results: dict[int, Result] = {}
    waiting = list(batches)[::-1]
    while waiting:
        batch = waiting.pop()
        try:
            results.update(zip(batch, run(batch), strict=True))
        except (RuntimeError, MemoryError) as error:
            if not is_out_of_memory(error):
                raise
            if len(batch) == 1:
                raise InputError(f"Out of memory. {advice(batch[0])}") from error
            waiting += [batch[len(batch) // 2 :], batch[: len(batch) // 2]]
    return [results[index] for index in range(len(results))]
