"""The report of a recipe that trains a summarizer: held-back documents, before and after."""

import logging
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from datasets import Dataset

from hf_factsum import processes
from hf_factsum.analysis.comparison import compare
from hf_factsum.analysis.measures import shown
from hf_factsum.analysis.table import Table
from hf_factsum.data.columns import DOCUMENT, SUMMARY, column_values
from hf_factsum.data.files import write_text
from hf_factsum.data.writing import write_dataset
from hf_factsum.errors import InputError
from hf_factsum.hardware import fast_precision
from hf_factsum.runner.extraction import Extractive
from hf_factsum.runner.folder import RunFolder
from hf_factsum.runner.recipe import Recipe
from hf_factsum.runner.steps import Run
from hf_factsum.runner.verdict import against_first, verdict
from hf_factsum.scorers.checker import FactChecker
from hf_factsum.seq2seq.input_format import InputFormat, knows_letters
from hf_factsum.summarizer.summarizer import Summarizer
from hf_factsum.training.cards import Card, Measure
from hf_factsum.training.decoding import write_summaries
from hf_factsum.training.models import load_summarizer
from hf_factsum.training.sources import add_seen_source, settle_format

logger = logging.getLogger(__name__)
_AFTER = "After"
_FLATTERED = "The judge also picked or ranked the training data, which flatters the result."


@dataclass(frozen=True)
class Result:
    model_dir: str
    train_rows: int
    table: Table
    verdict: str

    def __str__(self) -> str:
        return (
            f"Trained on {self.train_rows:,} rows. {self.table}\n\n{self.verdict}\n"
            f"The model is in {self.model_dir}, and the report with its summaries in _run/report.html there."
        )

    def on(self, card: Card) -> Card:
        shown_as = [(key, *shown(key), change) for key, change in self.table.changes[_AFTER].items()]
        measures = [Measure(key, label, factor * c.after, factor * c.before) for key, label, factor, c in shown_as]
        table = self.table
        said = f"On {table.rows:,} held-back documents, judged by {table.judge}. {table.note} {self.verdict}"
        return replace(card, measures=measures, baseline=self.table.baseline, measured_on=said)


class SummaryReport:
    def __init__(self, recipe: Recipe, run: Run, held_back: Dataset) -> None:
        self._recipe, self._run, self._held_back = recipe, run, held_back
        if recipe.writes:
            _load_writer(recipe, run)
        if not recipe.extracts:
            run.data, self._held_back = (
                add_seen_source(run.model, run.tokenizer, data, input_format=run.input_format)
                for data in (run.data, held_back)
            )
        checker = FactChecker(**recipe.checker)
        self._judge = replace(checker, model=recipe.report.judge) if recipe.report.judge else checker
        self._judge.settings()  # loads a model that the recipe names
        self._systems: dict[str, Any] = {}

    def before(self) -> None:
        if not self._recipe.extracts:  # an untrained extractor is nothing to compare with
            self._systems["Before"] = _written(self._recipe, self._run, self._held_back, "before training")

    def save(self, folder: Path) -> None:
        _summarizer(self._recipe, self._run).save_pretrained(folder)

    def after(self, folder: RunFolder) -> Result:
        recipe, run, data = self._recipe, self._run, self._held_back
        if run.extractor is None:
            self._systems[_AFTER] = _written(recipe, run, data, "after training")
        else:
            selection = run.extractor.selection
            first = Summarizer("first", num_sentences=selection.num_sentences, max_words=selection.max_words)
            self._systems = {"First": first, _AFTER: _summarizer(recipe, run)}
        comparison = compare(
            data,
            self._systems,
            judge=self._judge,
            lang=self._judge.lang,
            summary_column=SUMMARY if SUMMARY in data.column_names else None,
            note=_FLATTERED * self._trained_with_judge(),
            cache_dir=run.cache_dir,
        )
        table = replace(comparison.table, decoding=recipe.report.generation)
        said = (against_first if recipe.extracts else verdict)(table.changes[_AFTER])
        write_dataset(comparison.rows(), folder.work / "summaries.jsonl")
        page = replace(comparison, table=replace(table, note=f"{table.note} {said}"))
        processes.on_first(lambda: write_text(folder.work / "report.html", page.html(run.logs)))
        return Result(str(folder.path), len(run.data), table, said)

    def _trained_with_judge(self) -> bool:
        steps = {step.name: getattr(step, "by", None) for step in self._recipe.steps_to_run}
        by_default = "brio" in steps and "rank" not in steps
        same = self._judge.model == self._recipe.checker.get("model")
        return same and (by_default or bool({"factsum", "faithful"} & set(steps.values())))


def _load_writer(recipe: Recipe, run: Run) -> None:
    try:
        run.model, run.tokenizer = load_summarizer(recipe.model)
    except InputError as error:
        if not any(isinstance(step, Extractive) for step in recipe.steps_to_run):
            raise
        raise InputError(f"{error} (Here `model` is the rewriter, and `extractive.model` the encoder.)") from error
    if not knows_letters(run.tokenizer, run.data[0][DOCUMENT]):
        logger.warning(
            f"{recipe.model} lacks letters of this language, and cannot learn to write it. Try mT5 or mBART."
        )
    run.input_format = settle_format(run.model, run.tokenizer, run.data, InputFormat(**recipe.format))
    run.input_format.save_in(run.model, run.tokenizer)  # checking a step's arguments must not change it
    run.check_generation(recipe.report.generation)


def _summarizer(recipe: Recipe, run: Run) -> Summarizer:
    """What the run has trained, decoding as its report does."""
    if run.model is None:
        return Summarizer(run.extractor, guard=False)
    options = {"extractor": run.extractor, "input_format": run.input_format, **recipe.report.generation}
    return Summarizer(run.model, run.tokenizer, guard=False, seed=run.seed, **options)


def _written(recipe: Recipe, run: Run, data: Dataset, when: str) -> list[str]:
    with fast_precision(run.model):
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
    return [texts[0] for texts in column_values(written, "written")]
