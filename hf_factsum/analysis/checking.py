"""The checker's whole verdicts, as a data step."""

from pathlib import Path

import pyarrow as pa
from datasets import Dataset
from pydantic import TypeAdapter

from hf_factsum.data.columns import DOCUMENT, SUMMARY, column_values
from hf_factsum.data.steps import Columns, run_step
from hf_factsum.scorers.checker import FactChecker, Verdict


def check_dataset(
    data: Dataset, checker: FactChecker, summaries: str, sources: str, cache_dir: str | Path | None
) -> list[Verdict]:
    stored = TypeAdapter(Verdict)

    def compute(rows: Columns, _: int) -> Columns:
        found = checker.check_many(*([text or "" for text in rows[role]] for role in (DOCUMENT, SUMMARY)))
        return {"verdict": list(map(stored.dump_json, found))}

    checked = run_step(
        data,
        compute,
        name="Checking",
        reads={DOCUMENT: sources, SUMMARY: summaries},
        writes={"verdict": pa.large_binary()},
        shard_rows=checker.rows_at_a_time(),
        settings=checker.settings,
        cache_dir=cache_dir,
    )
    return list(map(stored.validate_json, column_values(checked, "verdict")))
