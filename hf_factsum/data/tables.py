"""Tables that may be larger than memory."""

from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import uuid4

import numpy as np
import pyarrow as pa
from datasets import Dataset, concatenate_datasets
from pyarrow import compute

from hf_factsum.data.columns import without

_KEPT_IN_MEMORY = 2**22  # bytes


def collected(tables: Iterable[pa.Table]) -> pa.Table:
    """One table. A large one goes to a temporary file, which lasts for as long as it is mapped."""
    tables, first, size = iter(tables), [], 0
    for table in tables:
        first.append(table)
        if (size := size + table.nbytes) > _KEPT_IN_MEMORY:
            break
    else:
        return pa.concat_tables(first).combine_chunks()
    with TemporaryDirectory(prefix="hf_factsum", ignore_cleanup_errors=True) as folder:
        path = str(Path(folder) / "table.arrow")
        with pa.OSFile(path, "wb") as file, pa.ipc.new_stream(file, first[0].schema) as writer:
            for table in chain(first, tables):
                writer.write_table(table.combine_chunks())
        with pa.memory_map(path) as file:
            return pa.ipc.open_stream(file).read_all()


def batches(data: Dataset, size: int = 256) -> Iterator[pa.Table]:
    return iter(data.with_format("arrow").iter(size))


def as_dataset(table: pa.Table, like: Dataset | None = None) -> Dataset:
    # Left to itself, `Dataset` would pickle the whole table to find a fingerprint.
    return Dataset(table, info=like and like.info, fingerprint=uuid4().hex[:16])


def with_columns(data: Dataset, columns: pa.Table) -> Dataset:
    # Joining a selection of rows would otherwise write a cache file beside the user's data, with a progress bar.
    kept = without(data, *columns.column_names)
    if not kept.column_names:
        return as_dataset(columns)
    if kept._indices is not None:
        kept = as_dataset(collected(batches(kept)), kept)
    return concatenate_datasets([kept, as_dataset(columns)], axis=1)


def flattened(data: Dataset, column: str) -> tuple[Dataset, np.ndarray]:
    """A row for each record in a column of lists, and the number of the row that held it."""
    lists = data.with_format("arrow").select_columns([column])[:][column]
    records = pa.Table.from_struct_array(compute.list_flatten(lists))
    return as_dataset(records), np.repeat(np.arange(len(data)), compute.list_value_length(lists))
