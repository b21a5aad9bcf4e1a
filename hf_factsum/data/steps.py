"""The one step runner: adds columns to a data set shard by shard, with progress, saving as it goes."""

import json
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
import xxhash
from datasets import Dataset, concatenate_datasets
from datasets.utils import is_progress_bar_enabled
from tqdm.auto import tqdm

from hf_factsum import __version__
from hf_factsum.data.columns import without
from hf_factsum.data.files import replacing

Columns = dict[str, list[Any]]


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
    """Returns `data` with the columns in `writes` added or replaced.

    Args:
        compute: Maps a shard's columns, and the number of its first row, to the new columns.
        name: Shown beside the progress bar.
        reads: The name that `compute` uses for each column it needs, and its name in `data`.
        settings: Gives everything besides the rows that the result depends on, or None if that cannot be known.
        cache_dir: Where finished shards are kept. A shard is found by its rows and the settings, so that a stopped
            step continues and a changed one never gets a stale result.
    """
    schema = pa.schema(writes.items())
    identity = settings() if settings and cache_dir else None
    inputs = data.select_columns(list(dict.fromkeys(reads.values()))).with_format(None)
    shards = []
    with tqdm(total=len(data), desc=name, unit="row", delay=1, disable=not is_progress_bar_enabled()) as progress:
        for start in range(0, len(data), shard_rows):
            batch = inputs[start : start + shard_rows]
            rows = {role: batch[column] for role, column in reads.items()}
            if identity is None or cache_dir is None:
                shards.append(pa.table(compute(rows, start), schema))
            else:
                path = Path(cache_dir) / f"{stable_hash(__version__, identity, list(writes), rows):032x}.arrow"
                if not path.exists():
                    _save(pa.table(compute(rows, start), schema), path)
                shards.append(pa.ipc.open_stream(path.read_bytes()).read_all())
            progress.update(len(shards[-1]))
    return with_columns(data, pa.concat_tables(shards).combine_chunks())


def with_columns(data: Dataset, columns: pa.Table) -> Dataset:
    # Joining a selection of rows would otherwise write a cache file beside the user's data, with a progress bar.
    kept = without(data, *columns.column_names)
    if kept._indices is not None:
        kept = Dataset(kept.with_format("arrow")[:], info=kept.info)
    return concatenate_datasets([kept, Dataset(columns)], axis=1)


def stable_hash(*parts: Any) -> int:
    """128 bits that are the same in every process."""
    return xxhash.xxh3_128_intdigest(json.dumps(parts, sort_keys=True).encode())


def row_seeds(seed: int, texts: Sequence[str]) -> list[int]:
    """A seed for each row that does not depend on its place or its batch."""
    return [stable_hash(seed, text) % 2**63 for text in texts]


def _save(table: pa.Table, path: Path) -> None:
    with replacing(path) as partial, partial.open("wb") as file, pa.ipc.new_stream(file, table.schema) as writer:
        writer.write_table(table)
