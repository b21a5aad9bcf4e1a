"""Runs a recipe, from data to a saved model, its report and its card."""

import logging
from dataclasses import asdict
from pathlib import Path

from huggingface_hub import ModelCardData
from pydantic import TypeAdapter

from hf_factsum import processes
from hf_factsum.brio.columns import CANDIDATES
from hf_factsum.data.columns import DOCUMENT, column_values
from hf_factsum.data.files import shared_cache, write_text
from hf_factsum.errors import InputError
from hf_factsum.runner.folder import RunFolder
from hf_factsum.runner.identity import run_identity, run_record
from hf_factsum.runner.judge_report import JudgeReport, JudgeResult
from hf_factsum.runner.recipe import Recipe
from hf_factsum.runner.splits import Splits, load_splits
from hf_factsum.runner.steps import Candidates, Rank, Run, apply_steps
from hf_factsum.runner.summary_report import Result, SummaryReport
from hf_factsum.runner.training import Training
from hf_factsum.text.language import main_languages
from hf_factsum.training.cards import Card, plain_settings
from hf_factsum.training.publishing import push_model
from hf_factsum.uploads import hub_api, public_name

logger = logging.getLogger(__name__)


def run_recipe(recipe: Recipe, overwrite: bool = False) -> Result | JudgeResult:
    """The same call continues a run that was stopped, and only reports and uploads one that is done."""
    splits = load_splits(recipe)
    folder = RunFolder(recipe.output_dir, processes.on_first(lambda: run_identity(recipe, splits)))
    processes.on_first(lambda: folder.check(overwrite))
    if not overwrite and processes.on_first(folder.is_done):
        logger.info(f"{folder.path} holds this very run, finished. `--overwrite` would run it again.")
        stored = processes.on_first((folder.work / "report.json").read_bytes)
        result: Result | JudgeResult = TypeAdapter(Result | JudgeResult).validate_json(stored)
    else:
        result = _train(recipe, splits, folder)
    if repo_id := recipe.hub.repo_id:
        card = _card(recipe, splits, result)
        repo_id = processes.on_first(
            lambda: push_model(
                folder.path, repo_id, card, private=recipe.hub.private, kept_in=folder.path, names=folder.saved_files()
            )[0]
        )
        logger.info(f"Uploaded the model and its card to {repo_id}.")
    return result


def checked_run(recipe: Recipe, splits: Splits, work_dir: Path) -> tuple[Run, JudgeReport | SummaryReport]:
    """Raises all that can be known before the first long step."""
    cache_dir = Path(recipe.cache_dir).expanduser() if recipe.cache_dir else shared_cache()
    run = Run(recipe.model, splits.train, splits.eval, recipe.checker, recipe.seed, work_dir, cache_dir)
    report = JudgeReport(recipe, run, splits.report) if recipe.judges else SummaryReport(recipe, run, splits.report)
    has_candidates, repeats = CANDIDATES in run.data.column_names, False
    for step in recipe.steps_to_run:
        has_candidates |= isinstance(step, Candidates)
        if isinstance(step, Rank) and not has_candidates:
            raise InputError("The `rank` step needs a `candidates` step before it, or that column in the data.")
        step.check(run)
        repeats |= isinstance(step, Candidates) and step.rounds > 1
        if repeats and isinstance(step, Training) and step.arguments.get("resume_from_checkpoint"):
            raise InputError(
                "`resume_from_checkpoint` would start each round anew, so set `candidates.rounds` to 1. "
                "A run that was stopped continues without it."
            )
    return run, report


def create_repo(recipe: Recipe) -> None:
    """Before the work, so that a refusal costs nothing."""
    if recipe.hub.repo_id:
        with hub_api(f"create {recipe.hub.repo_id}") as api:
            api.create_repo(recipe.hub.repo_id, private=recipe.hub.private, exist_ok=True)
            if recipe.hub.license:  # the Hub knows which ones it takes
                api._validate_yaml(f"---\n{ModelCardData(license=recipe.hub.license).to_yaml()}\n---\n")


def _train(recipe: Recipe, splits: Splits, folder: RunFolder) -> Result | JudgeResult:
    run, report = checked_run(recipe, splits, folder.work)
    processes.on_first(lambda: create_repo(recipe))
    report.before()
    processes.on_first(lambda: folder.start(recipe.to_yaml(), run_record(recipe)))
    apply_steps(recipe.steps_to_run, run)

    def save() -> None:
        folder.save_model(report.save)
        folder.write_json("training_log.json", run.logs)

    def finish() -> None:
        card = _card(recipe, splits, result).render(folder.path, folder.path.absolute().name, uploaded=False)
        write_text(folder.path / "README.md", card)
        folder.write_json("report.json", asdict(result))
        folder.finish(run.spent_checkpoints)

    processes.on_first(save)
    result = report.after(folder)
    processes.on_first(finish)
    return result


def _card(recipe: Recipe, splits: Splits, result: Result | JudgeResult) -> Card:
    values = recipe.values()
    steps = {name: keys for step in values["steps"] for name, keys in step.items() if not keys.pop("skip")}
    card = Card(
        methods=list(dict.fromkeys(step.name for step in recipe.steps_to_run if isinstance(step, Training))),
        base_model=public_name(recipe.model),
        languages=main_languages(column_values(splits.train, DOCUMENT)),
        dataset=public_name(recipe.data.path),
        measured_dataset=public_name(recipe.report.data or recipe.data.path),
        license=recipe.hub.license,
        settings=plain_settings({"seed": recipe.seed, "rows": result.train_rows, "format": values["format"]} | steps),
    )
    return result.on(card)
