"""The report of a recipe that trains a summarizer: held-back documents, before and after."""

from dataclasses import dataclass, replace

import pyarrow as pa
from datasets import Dataset

from hf_factsum.analysis.comparison import SHOWN, Change, against_first, compare, format_table, verdict
from hf_factsum.analysis.measures import measure
from hf_factsum.data.columns import DOCUMENT, HEADLINE, SUMMARY, column_values
from hf_factsum.data.steps import Columns
from hf_factsum.data.tables import with_columns
from hf_factsum.data.writing import write_dataset
from hf_factsum.errors import InputError
from hf_factsum.hardware import fast_precision
from hf_factsum.runner.extraction import Extractive
from hf_factsum.runner.folder import RunFolder
from hf_factsum.runner.recipe import Recipe
from hf_factsum.runner.steps import Run
from hf_factsum.scorers.checker import FactChecker
from hf_factsum.seq2seq.input_format import InputFormat
from hf_factsum.summarizer.dataset import summarize_dataset
from hf_factsum.summarizer.summarizer import Summarizer
from hf_factsum.training.cards import Card, Measure
from hf_factsum.training.decoding import write_summaries
from hf_factsum.training.models import load_summarizer
from hf_factsum.training.sources import add_seen_source, settle_format
from hf_factsum.uploads import public_name

_WHOLE_SOURCE = "whole_source"


@dataclass(frozen=True)
class Result:
    model_dir: str
    report_rows: int
    train_rows: int
    judge: str | None  # None is the recipe's own checker
    baseline: str  # what the trained model is compared with
    changes: dict[str, Change]
    verdict: str

    def __str__(self) -> str:
        judge = self.judge or "the checker that filters and ranks in training (`report.judge` names another)"
        return (
            f"Trained on {self.train_rows:,} rows; measured on {self.report_rows:,} held-back rows.\n"
            f"Judged by {judge}.\n\n{format_table(self.changes, self.baseline)}\n\n"
            f"{self.verdict}\nThe model is in {self.model_dir}"
        )

    def on(self, card: Card) -> Card:
        shown = [(key, *SHOWN[key], change) for key, change in self.changes.items()]
        measures = [Measure(key, label, factor * c.after, factor * c.before) for key, label, factor, c in shown]
        judge = (
            f"`{public_name(self.judge) or 'a local model'}`"
            if self.judge
            else "hf_factsum's fact checker, which flatters a model that it helped to train"
        )
        said = f"On {self.report_rows:,} held-back documents, judged by {judge}. {self.verdict}"
        return replace(card, measures=measures, baseline=self.baseline, measured_on=said)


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
        self._summaries: dict[str, list[str]] = {}
        self._measures: dict[str, Columns] = {}

    def before(self) -> None:
        if self._recipe.extracts:
            self._judge.settings()  # loads a model that the recipe names
        else:
            self._measure("before", _written(self._recipe, self._run, self._held_back, "before training"))

    def save(self, folder: RunFolder) -> None:
        _summarizer(self._recipe, self._run).save_pretrained(folder.path)

    def after(self, folder: RunFolder) -> Result:
        recipe, run, held_back = self._recipe, self._run, self._held_back
        if run.extractor is None:
            self._measure("after", _written(recipe, run, held_back, "after training"))
        else:  # an untrained extractor is nothing to compare with
            selection = run.extractor.selection
            first = Summarizer("first", num_sentences=selection.num_sentences, max_words=selection.max_words)
            for when, summarizer in (("before", first), ("after", _summarizer(recipe, run))):
                self._measure(when, _summarized(summarizer, run, held_back))
        shown = held_back.select_columns(
            [name for name in ("id", DOCUMENT, SUMMARY) if name in held_back.column_names]
        )
        columns: Columns = {}
        for when, texts in self._summaries.items():
            columns |= {when: texts, f"{when}_factsum": self._measures[when]["factsum"]}
        write_dataset(with_columns(shown, pa.table(columns)), folder.work / "summaries.jsonl")
        changes = compare(*self._measures.values())
        baseline, said = ("First", against_first(changes)) if recipe.extracts else ("Before", verdict(changes))
        return Result(str(folder.path), len(held_back), len(run.data), recipe.report.judge, baseline, changes, said)

    def _measure(self, when: str, summaries: list[str]) -> None:
        # A reader holds the summary against the whole document, whatever part of it the model saw.
        sources = [self._run.input_format.source_text(row[DOCUMENT], row.get(HEADLINE)) for row in self._held_back]
        data = with_columns(self._held_back, pa.table({"written": summaries, _WHOLE_SOURCE: sources}))
        references = SUMMARY if SUMMARY in data.column_names else None
        self._summaries[when] = summaries
        self._measures[when] = measure(data, "written", _WHOLE_SOURCE, references, self._judge, self._run.cache_dir)


def _load_writer(recipe: Recipe, run: Run) -> None:
    try:
        run.model, run.tokenizer = load_summarizer(recipe.model)
    except InputError as error:
        if not any(isinstance(step, Extractive) for step in recipe.steps_to_run):
            raise
        raise InputError(f"{error} (Here `model` is the rewriter, and `extractive.model` the encoder.)") from error
    run.input_format = settle_format(run.model, run.tokenizer, run.data, InputFormat(**recipe.format))
    run.input_format.save_in(run.model, run.tokenizer)  # checking a step's arguments must not change it
    run.check_generation(recipe.report.generation)


def _summarizer(recipe: Recipe, run: Run) -> Summarizer:
    """What the run has trained, decoding as its report does."""
    if run.model is None:
        return Summarizer(run.extractor, guard=False)
    options = {"extractor": run.extractor, "input_format": run.input_format, **recipe.report.generation}
    return Summarizer(run.model, run.tokenizer, guard=False, seed=run.seed, **options)


def _summarized(summarizer: Summarizer, run: Run, data: Dataset) -> list[str]:
    return list(
        column_values(summarize_dataset(summarizer, data.select_columns([DOCUMENT]), cache_dir=run.cache_dir), SUMMARY)
    )


def _written(recipe: Recipe, run: Run, data: Dataset, when: str) -> list[str]:
    with fast_precision(run.model.device):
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
