"""The one step runner: adds columns to a data set shard by shard, with progress, saving as it goes."""

import json
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from math import ceil
from pathlib import Path
from typing import Any

import pyarrow as pa
import xxhash
from datasets import Dataset
from datasets.utils import is_progress_bar_enabled
from tqdm.auto import tqdm

from hf_factsum import __version__, processes
from hf_factsum.data.files import replacing
from hf_factsum.data.tables import collected, with_columns

Columns = dict[str, list[Any]]
ALL_ROWS = sys.maxsize  # as `shard_rows`, for work that needs them together


def run_step(
    data: Dataset,
    compute: Callable[[Columns, int], Columns],
    *,
    name: str,
    reads: Mapping[str, str],
    writes: Mapping[str, pa.DataType],
    shard_rows: int,
    settings: Callable[[], Any] | None = None,
    cache_dir: str | Path | None = None,
) -> Dataset:
    """Returns `data` with the columns in `writes` added or replaced. Processes that run it together share the shards.

    Args:
        compute: Maps a shard's columns, and the number of its first row, to the new columns.
        name: Shown beside the progress bar.
        reads: The name that `compute` uses for each column it needs, and its name in `data`.
        settings: Gives everything besides the rows that the result depends on, or None if that cannot be known.
        cache_dir: Where finished shards are kept. A shard is found by its rows and the settings, so that a stopped
            step continues and a changed one never gets a stale result.
    """
    schema = pa.schema(writes.items())
    identity = settings() if settings and (cache_dir or processes.count() > 1) else None
    inputs = data.select_columns(list(dict.fromkeys(reads.values()))).with_format(None)
    shared = processes.count() > 1 and processes.all_arrive(stable_hash(name, identity, content_hash(inputs)))
    rank, workers = (processes.rank(), processes.count()) if shared else (0, 1)
    if shard_rows != ALL_ROWS:
        shard_rows = min(shard_rows, ceil(len(data) / workers))

    def shard(start: int) -> pa.Table:
        batch = inputs[start : start + shard_rows]
        rows = {role: batch[column] for role, column in reads.items()}
        if identity is None or cache_dir is None:
            return pa.table(compute(rows, start), schema)
        path = Path(cache_dir) / f"{stable_hash(__version__, identity, list(writes), rows):032x}.arrow"
        if not path.exists():
            _save(pa.table(compute(rows, start), schema), path)
        return pa.ipc.open_stream(path.read_bytes()).read_all()

    def shards() -> Iterator[pa.Table]:
        hidden = not is_progress_bar_enabled() or rank > 0
        with tqdm(total=len(data), desc=name, unit="row", delay=1, disable=hidden) as progress:
            for first in range(0, len(data), workers * shard_rows):
                start = first + rank * shard_rows
                own = partial(shard, start) if start < len(data) else schema.empty_table
                for table in processes.gather(own) if shared else [own()]:
                    progress.update(len(table))
                    yield table

    return with_columns(data, collected(shards()))


def content_hash(data: Dataset) -> int:
    """The same for the same rows, however they are stored."""
    digest = xxhash.xxh3_128()
    for batch in data.with_format(None).iter(256):
        digest.update(json.dumps(batch, sort_keys=True, default=str).encode())
    return digest.intdigest()


def stable_hash(*parts: Any) -> int:
    """128 bits that are the same in every process."""
    return xxhash.xxh3_128_intdigest(json.dumps(parts, sort_keys=True).encode())


def row_seeds(seed: int, texts: Sequence[str]) -> list[int]:
    """A seed for each row that does not depend on its place or its batch."""
    return [stable_hash(seed, text) % 2**63 for text in texts]


def _save(table: pa.Table, path: Path) -> None:
    with replacing(path) as written, written.open("wb") as file, pa.ipc.new_stream(file, table.schema) as writer:
        writer.write_table(table)
