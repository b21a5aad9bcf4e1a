"""Runs a recipe, from data to a saved model and its before-and-after report."""

from dataclasses import asdict, dataclass, replace
from typing import Any

import pyarrow as pa
from datasets import Dataset

from hf_factsum.analysis.comparison import Change, compare, format_table, verdict
from hf_factsum.analysis.measures import measure
from hf_factsum.brio.columns import CANDIDATES
from hf_factsum.data.columns import DOCUMENT, HEADLINE, SUMMARY, column_values
from hf_factsum.data.steps import Columns, with_columns
from hf_factsum.data.writing import write_dataset
from hf_factsum.errors import InputError
from hf_factsum.runner.folder import RunFolder
from hf_factsum.runner.recipe import Recipe
from hf_factsum.runner.splits import load_splits
from hf_factsum.runner.steps import Candidates, Rank, Run
from hf_factsum.scorers.checker import FactChecker
from hf_factsum.seq2seq.input_format import InputFormat
from hf_factsum.training.decoding import decoding_options, write_summaries
from hf_factsum.training.models import load_summarizer, make_savable
from hf_factsum.training.sources import add_seen_source, settle_format

_WHOLE_SOURCE = "whole_source"


@dataclass(frozen=True)
class Result:
    model_dir: str
    report_rows: int
    train_rows: int
    judge: str | None  # None is the recipe's own checker
    changes: dict[str, Change]
    verdict: str

    def __str__(self) -> str:
        judge = self.judge or "the checker that filters and ranks in training (`report.judge` names another)"
        return (
            f"Trained on {self.train_rows:,} rows; measured on {self.report_rows:,} held-back rows.\n"
            f"Judged by {judge}.\n\n{format_table(self.changes)}\n\n{self.verdict}\nThe model is in {self.model_dir}"
        )


def run_recipe(recipe: Recipe, overwrite: bool = False) -> Result:
    folder = RunFolder(recipe.output_dir, overwrite)
    splits = load_splits(recipe)
    model, tokenizer = load_summarizer(recipe.model)
    input_format = settle_format(model, tokenizer, splits.train, InputFormat(**recipe.format))
    data = add_seen_source(model, tokenizer, splits.train, input_format=input_format)
    run = Run(model, tokenizer, input_format, data, splits.eval, recipe.checker, recipe.seed, folder.work)
    _check_steps(recipe, run)
    checker = FactChecker(**recipe.checker)
    judge = replace(checker, model=recipe.report.judge) if recipe.report.judge else checker
    held_back = add_seen_source(model, tokenizer, splits.report, input_format=input_format)

    before, before_measures = _summarize(recipe, run, held_back, judge, "before training")
    for step in recipe.steps_to_run:
        step.apply(run)

    # Plain `generate` on the saved model then decodes as the report does.
    options = decoding_options(run.model, run.tokenizer, input_format, recipe.report.generation)
    run.model.generation_config.update(**options)
    make_savable(run.model.generation_config)
    folder.save_model(run.model, run.tokenizer)
    folder.write("recipe.yaml", recipe.to_yaml())
    folder.write_json("training_log.json", run.logs)
    for stale in ("report.json", "summaries.jsonl"):
        (folder.work / stale).unlink(missing_ok=True)

    after, after_measures = _summarize(recipe, run, held_back, judge, "after training")
    changes = compare(before_measures, after_measures)
    result = Result(str(folder.path), len(held_back), len(run.data), recipe.report.judge, changes, verdict(changes))
    folder.write_json("report.json", asdict(result))
    shown = held_back.select_columns([name for name in ("id", DOCUMENT, SUMMARY) if name in held_back.column_names])
    columns = {"before": before, "before_factsum": before_measures["factsum"]}
    columns |= {"after": after, "after_factsum": after_measures["factsum"]}
    write_dataset(with_columns(shown, pa.table(columns)), folder.work / "summaries.jsonl")
    return result


def _check_steps(recipe: Recipe, run: Run) -> None:
    run.check_generation(recipe.report.generation)
    has_candidates = CANDIDATES in run.data.column_names
    for step in recipe.steps_to_run:
        has_candidates |= isinstance(step, Candidates)
        if isinstance(step, Rank) and not has_candidates:
            raise InputError("The `rank` step needs a `candidates` step before it, or that column in the data.")
        step.check(run)


def _summarize(recipe: Recipe, run: Run, data: Dataset, judge: Any, when: str) -> tuple[list[str], Columns]:
    with run.fast_precision():
        written = write_summaries(
            run.model,
            run.tokenizer,
            data,
            "written",
            input_format=run.input_format,
            options=recipe.report.generation,
            name=f"Summarizing {when}",
            seed=run.seed,
            cache_dir=run.cache_dir,
        )
    summaries = [texts[0] for texts in column_values(written, "written")]
    # A reader holds the summary against the whole document, whatever part of it the model saw.
    sources = [run.input_format.source_text(row[DOCUMENT], row.get(HEADLINE)) for row in data]
    data = with_columns(data, pa.table({"written": summaries, _WHOLE_SOURCE: sources}))
    references = SUMMARY if SUMMARY in data.column_names else None
    return summaries, measure(data, "written", _WHOLE_SOURCE, references, judge, run.cache_dir)
