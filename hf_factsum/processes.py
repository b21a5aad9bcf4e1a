"""The processes that torchrun or `accelerate launch` started. Without them, nothing here loads torch."""

import atexit
import logging
import os
import time
from collections import Counter
from collections.abc import Callable
from datetime import timedelta
from functools import cache
from typing import Any, TypeVar

from hf_factsum.errors import InputError

logger = logging.getLogger(__name__)
Result = TypeVar("Result")
PATIENCE = 60.0  # seconds
_meetings: Counter[int] = Counter()


def count() -> int:
    return int(os.environ.get("WORLD_SIZE", 1)) if "LOCAL_RANK" in os.environ else 1


def rank() -> int:
    return int(os.environ["RANK"]) if count() > 1 else 0


@cache
def join() -> Any:
    """`torch.distributed`, with its group formed as `Trainer` would form it, and this process's GPU chosen."""
    import torch
    from accelerate import PartialState

    distributed = torch.distributed
    if not distributed.is_initialized():
        PartialState(cpu=not torch.cuda.is_available())
    atexit.register(_leave, distributed)
    return distributed


def _leave(distributed: Any) -> None:
    if distributed.is_initialized():
        # A worker thread frees the last exchange's tensors. If Python has begun to shut down by then, it aborts.
        time.sleep(0.25)
        distributed.destroy_process_group()


def all_arrive(work: int) -> bool:
    """Whether every process starts the work with this hash. One inside `main_process_first` must not wait for ever."""
    store, key = join().distributed_c10d._get_default_store(), f"hf_factsum/{work}/{_meetings[work]}"
    _meetings[work] += 1
    store.add(f"{key}/arrived", 1)
    deadline = time.monotonic() + PATIENCE
    while (arrived := store.add(f"{key}/arrived", 0)) < count() and time.monotonic() < deadline:
        time.sleep(0.01)
    # The first to decide decides for all.
    together = bool(store.compare_set(f"{key}/together", "", str(arrived == count())) == b"True")
    if not together:
        logger.warning("Not every process reached this step with the same data, so each does all of its work.")
    return together


@cache
def _patient_group() -> Any:
    """An upload or a slow shard can keep the others waiting for hours, and NCCL gives up after minutes."""
    return join().new_group(backend="gloo", timeout=timedelta(days=7))


def gather(work: Callable[[], Result]) -> list[Result]:
    """Every process's result, by rank. If one fails, all raise its error."""
    if count() == 1:
        return [work()]
    outcomes: list[Any] = [None] * count()
    group = _patient_group()
    try:
        result = work()
    except Exception as error:
        join().all_gather_object(outcomes, (None, (isinstance(error, ValueError | OSError), str(error))), group)
        raise
    join().all_gather_object(outcomes, (result, None), group)
    for other, (_, failure) in enumerate(outcomes):
        if failure:
            raise (InputError if failure[0] else RuntimeError)(f"In process {other}: {failure[1]}")
    return [result for result, _ in outcomes]


def on_first(work: Callable[[], Result]) -> Result:
    """Only the first process does the work. All wait for it, and get its result."""
    return gather(lambda: None if rank() else work())[0]  # type: ignore[return-value]
