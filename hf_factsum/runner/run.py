"""Runs a recipe, from data to a saved model and its report."""

from dataclasses import asdict

from hf_factsum.brio.columns import CANDIDATES
from hf_factsum.errors import InputError
from hf_factsum.runner.folder import RunFolder
from hf_factsum.runner.judge_report import JudgeReport, JudgeResult
from hf_factsum.runner.recipe import Recipe
from hf_factsum.runner.splits import load_splits
from hf_factsum.runner.steps import Candidates, Rank, Run
from hf_factsum.runner.summary_report import Result, SummaryReport


def run_recipe(recipe: Recipe, overwrite: bool = False) -> Result | JudgeResult:
    folder = RunFolder(recipe.output_dir, overwrite)
    splits = load_splits(recipe)
    run = Run(recipe.model, splits.train, splits.eval, recipe.checker, recipe.seed, folder.work)
    report = JudgeReport(recipe, run, splits.report) if recipe.judges else SummaryReport(recipe, run, splits.report)
    _check_steps(recipe, run)
    report.before()
    for step in recipe.steps_to_run:
        step.apply(run)

    report.save(folder)
    folder.write("recipe.yaml", recipe.to_yaml())
    folder.write_json("training_log.json", run.logs)
    for stale in ("report.json", "summaries.jsonl"):
        (folder.work / stale).unlink(missing_ok=True)
    result = report.after(folder)
    folder.write_json("report.json", asdict(result))
    return result


def _check_steps(recipe: Recipe, run: Run) -> None:
    has_candidates = CANDIDATES in run.data.column_names
    for step in recipe.steps_to_run:
        has_candidates |= isinstance(step, Candidates)
        if isinstance(step, Rank) and not has_candidates:
            raise InputError("The `rank` step needs a `candidates` step before it, or that column in the data.")
        step.check(run)
