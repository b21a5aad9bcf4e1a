"""Runs a recipe as a Hugging Face Job."""

import logging
import re
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from uuid import uuid4

import yaml
from huggingface_hub import HfApi

from hf_factsum.brio.columns import CANDIDATES, RANKS, SUPPORTED
from hf_factsum.counterfactuals.step import ARCS, COUNTERFACTUAL, EDITS
from hf_factsum.data.columns import DOCUMENT, HEADLINE, LABEL, SUMMARY, column_called, dataset_columns
from hf_factsum.data.reading import read_dataset
from hf_factsum.data.writing import write_dataset
from hf_factsum.errors import InputError
from hf_factsum.extractive.labels import LABELS, SENTENCES
from hf_factsum.model_files import shareable_files
from hf_factsum.runner.identity import DATA_KEYS, MODEL_KEYS, file_of, inputs
from hf_factsum.runner.judging import Claims
from hf_factsum.runner.recipe import Recipe
from hf_factsum.runner.run import checked_run, create_repo
from hf_factsum.runner.splits import load_splits
from hf_factsum.runner.writing import Dasum
from hf_factsum.text.parsing import ENGLISH_PIPELINE
from hf_factsum.text.words import printable
from hf_factsum.uploads import hub_api, upload
from hf_factsum.wheel import WHEEL, build_wheel

logger = logging.getLogger(__name__)
_OTHER_COLUMNS = (CANDIDATES, RANKS, SUPPORTED, SENTENCES, LABELS, COUNTERFACTUAL, EDITS, ARCS)


@dataclass
class Job:
    """All that is sent: `files` to a new private data set repo, and `request` to the Jobs service."""

    recipe: Recipe
    staged_recipe: dict[str, Any]
    staging_repo: str
    files: dict[str, Path | bytes]
    request: dict[str, Any]

    def described(self) -> dict[str, Any]:
        sizes = {
            name: len(file) if isinstance(file, bytes) else file.stat().st_size for name, file in self.files.items()
        }
        return {
            "model_repo": {"id": self.recipe.hub.repo_id, "private": self.recipe.hub.private},
            "staging_repo": {"id": self.staging_repo, "private": True, "bytes": sizes},
            "job": self.request | {"secrets": ["HF_TOKEN"]},
            "recipe": self.staged_recipe,
        }


@contextmanager
def planned_job(recipe: Recipe) -> Iterator[Job]:
    """Checks the recipe against its data and model here, where that is free. Nothing is sent."""
    if "/" not in (recipe.hub.repo_id or ""):
        raise InputError("A job's disk goes with it, so its model would be lost. Pass `--push-to-hub USER/NAME`.")
    assert recipe.hub.repo_id
    with TemporaryDirectory(prefix="hf_factsum") as temporary:
        checked_run(recipe, load_splits(recipe), Path(temporary) / "run")
        values = recipe.values() | {"output_dir": "model", "cache_dir": None}
        files = _staged_inputs(values, Path(temporary))
        files |= {WHEEL: build_wheel(), "recipe.yaml": yaml.safe_dump(values, sort_keys=False).encode()}
        staging_repo = f"{recipe.hub.repo_id.split('/')[0]}/hf-factsum-job-{uuid4().hex[:12]}"
        command = ["bash", "-euc", _script(recipe, values, staging_repo)]
        yield Job(recipe, values, staging_repo, files, {"command": command, **recipe.job.model_dump()})


def _staged_inputs(values: dict[str, Any], folder: Path) -> dict[str, Path | bytes]:
    """Each local input, under a name that then replaces its path in `values`."""
    files: dict[str, Path | bytes] = {}
    names: dict[Any, str] = {}
    for section, key in inputs(values):
        (path, function), is_data = file_of(section[key]), key in DATA_KEYS
        if not path.exists():
            continue
        place = path.resolve(), is_data and section.get("split")
        if place not in names:
            name = names[place] = f"inputs/{len(names) + 1}" + (
                ".parquet" if is_data else "".join(path.suffixes) * path.is_file()
            )
            if is_data:  # only the columns that a step can read
                data = read_dataset(
                    path,
                    section.get("split", "train"),
                    encoding=None if key == "labelled" else values["data"]["encoding"],
                )
                chosen = {
                    role: values["data"][f"{role}_column"]
                    for role in (DOCUMENT, SUMMARY, HEADLINE)
                    if key != "labelled"
                }
                read = {
                    *dataset_columns(data, **chosen).values(),
                    column_called(data.column_names, LABEL),
                    *_OTHER_COLUMNS,
                }
                write_dataset(data.select_columns([each for each in data.column_names if each in read]), folder / name)
                files[name] = folder / name
            elif path.is_file():
                files[name] = path
            else:
                everything = {file.relative_to(path).as_posix(): file for file in path.rglob("*") if file.is_file()}
                files |= {
                    f"{name}/{n}": f for n, f in (shareable_files(path) if key in MODEL_KEYS else everything).items()
                }
        section[key] = names[place] + function
    return files


def _script(recipe: Recipe, values: dict[str, Any], staging_repo: str) -> str:
    fetch = f'import huggingface_hub as h; h.snapshot_download("{staging_repo}", repo_type="dataset", local_dir="job")'
    lines = [
        "pip install --quiet huggingface_hub",
        f"python -c {shlex.quote(fetch)}",
        "cd job",
        f"pip install --quiet ./{WHEEL}",
    ]
    named = [section[key] for section, key in inputs(values) if key == "spacy_model"]
    parses = any(
        isinstance(step, Dasum | Claims) or getattr(step, "by", None) == "dae" for step in recipe.steps_to_run
    )
    for name in dict.fromkeys([*[ENGLISH_PIPELINE] * parses, *named]):
        if name.isidentifier():  # the others were staged
            lines.append(f"python -c 'import {name}' 2> /dev/null || python -m spacy download {name}")
    gpus = re.search(r"x(\d)$", recipe.job.flavor)
    start = f"torchrun --standalone --nproc_per_node {gpus[1]} -m" if gpus and gpus[1] != "1" else "python -m"
    return "\n".join([*lines, f"{start} hf_factsum run recipe.yaml"])


def run_job(job: Job) -> None:
    """Submits it and follows its log. The staged files are deleted once it has ended, however it ends."""
    create_repo(job.recipe)
    with hub_api("start the job") as api:
        api.create_repo(job.staging_repo, repo_type="dataset", private=True)
        try:
            upload(api, job.staging_repo, job.files, repo_type="dataset")
            started = api.run_job(**job.request, secrets={"HF_TOKEN": api.token})
        except BaseException:
            _delete_staged(api, job)
            raise
    goes_on = f"The job goes on at {started.url}. When it has ended, delete the data set {job.staging_repo}."
    logger.info(f"Started {started.url}")
    place: dict[str, Any] = {"job_id": started.id, "namespace": started.owner.name}
    with hub_api("follow the job", kept=goes_on) as api:
        try:
            for line in api.fetch_job_logs(**place, follow=True):
                print(printable(line), flush=True)
            status = api.wait_for_job(**place).status
        except KeyboardInterrupt:
            logger.warning(goes_on)
            raise
        _delete_staged(api, job)
    if status.stage != "COMPLETED":
        raise InputError(f"The job ended as {status.stage}: {status.message or 'see its log'}. {started.url}")
    logger.info(f"The model and its results are in {job.recipe.hub.repo_id}.")


def _delete_staged(api: HfApi, job: Job) -> None:
    try:
        api.delete_repo(job.staging_repo, repo_type="dataset")
    except Exception as error:  # it must not hide how the job went
        logger.warning(f"Could not delete the private data set {job.staging_repo}, which holds your data: {error}")
