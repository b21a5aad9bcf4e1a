"""The report of a recipe that trains a judge: how well it tells held-back claims from their corruptions."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from datasets import Dataset

from hf_factsum.analysis.correlation import auc
from hf_factsum.analysis.table import aligned
from hf_factsum.checkpoints import save_pretrained
from hf_factsum.counterfactuals.edits import KINDS
from hf_factsum.data.columns import DOCUMENT, LABEL, SUMMARY, column_values
from hf_factsum.errors import InputError
from hf_factsum.judges.claims import KIND
from hf_factsum.runner.folder import RunFolder
from hf_factsum.runner.judging import Claims, Judge
from hf_factsum.runner.recipe import Recipe
from hf_factsum.runner.steps import Run
from hf_factsum.scorers.dataset import score_dataset
from hf_factsum.scorers.judges import Dae, FactCc
from hf_factsum.training.cards import Card, Measure


@dataclass(frozen=True)
class JudgeResult:
    model_dir: str
    report_rows: int
    train_rows: int
    claims: dict[str, int]  # for each kind of corruption
    auc: dict[str, dict[str, float]]  # for each judge, by kind

    def __str__(self) -> str:
        lines = [["AUC", "Claims", *self.auc]]
        for kind, count in self.claims.items():
            lines.append([kind, f"{count:,}", *(f"{100 * each[kind]:.1f}" for each in self.auc.values())])
        return (
            f"Trained on {self.train_rows:,} claims; measured on those of {self.report_rows:,} held-back documents, "
            f"half of them corrupted.\n\n{aligned(lines)}\n\nThe judge is in {self.model_dir}"
        )

    def on(self, card: Card) -> Card:
        before = self.auc.get("before", {})
        measures = [
            Measure(
                "roc_auc",
                f"AUC, {kind}" + f" ({name})" * (name != "after"),
                100 * value,
                100 * before[kind] if before else None,
            )
            for name, values in self.auc.items()
            for kind, value in values.items()
            if name != "before"
        ]
        said = f"Claims from {self.report_rows:,} held-back documents, against their corruptions, by kind."
        return replace(card, measures=measures, baseline="Before" * bool(before), measured_on=said)


class JudgeReport:
    def __init__(self, recipe: Recipe, run: Run, held_back: Dataset) -> None:
        self._recipe, self._run, self._held_back = recipe, run, held_back
        [self._arguments] = [step.training_arguments() for step in recipe.steps_to_run if isinstance(step, Judge)]
        self._auc: dict[str, dict[str, float]] = {}

    def before(self) -> None:
        [step] = [step for step in self._recipe.steps_to_run if isinstance(step, Claims)]
        self._claims = step.claims(self._run, self._held_back)
        kinds = np.array(list(column_values(self._claims, KIND)))
        self._rows = {"all": np.arange(len(kinds))} | {k: np.flatnonzero(kinds == k) for k in KINDS if k in kinds}
        start = FactCc(self._recipe.model, step.lang, entailment_label=self._arguments.entailment_label)
        try:
            start.settings()
        except InputError:  # a plain encoder judges nothing yet
            return
        self._measure(start, "before")

    def save(self, folder: Path) -> None:
        save_pretrained(folder, self._run.model, self._run.tokenizer)

    def after(self, folder: RunFolder) -> JudgeResult:
        path, lang = str(folder.path), self._run.parsing["lang"]
        if self._arguments.arcs:
            self._measure(Dae(path, lang), "dae", "sent")
        else:
            self._measure(FactCc(path, lang), "after")
        counts = {kind: len(rows) for kind, rows in self._rows.items()}
        return JudgeResult(path, len(self._held_back), len(self._run.data), counts, self._auc)

    def _measure(self, judge: FactCc, *names: str) -> None:
        labels, cache_dir = np.array(list(column_values(self._claims, LABEL))), self._run.cache_dir
        scores = score_dataset(self._claims, judge, SUMMARY, DOCUMENT, None, name="Judging", cache_dir=cache_dir)
        for name, values in zip(names, map(np.array, scores.values()), strict=True):
            self._auc[name] = {kind: auc(values[rows], labels[rows]) for kind, rows in self._rows.items()}
