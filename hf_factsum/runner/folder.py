"""A run's output folder: the model and its card at the top, and all else in `_run`."""

import json
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

from hf_factsum.data.files import write_text
from hf_factsum.errors import InputError
from hf_factsum.model_files import model_files, replacing_model
from hf_factsum.settings import read_settings, write_settings

_STARTED, _FINISHED = "unfinished", "."


class RunFolder:
    """A run's record stands in `_run/unfinished` until its model is saved, so an earlier model keeps its own."""

    def __init__(self, path: str, identity: str) -> None:
        self.path, self.identity = Path(path).expanduser(), identity
        self.work = self.path / "_run"

    def _holds(self, stage: str) -> bool:
        record = self.work / stage / "run.json"
        return record.exists() and read_settings(record)["identity"] == self.identity

    def saved_files(self) -> dict[str, list[int]]:
        return dict(read_settings(self.work / "run.json")["files"])

    def _has_own_model(self) -> bool:
        return self._holds(_FINISHED) and self.saved_files().items() <= model_files(self.path).items()

    def is_done(self) -> bool:
        return self._has_own_model() and (self.work / "report.json").exists() and not self._holds(_STARTED)

    def check(self, overwrite: bool) -> None:
        """Refuses to lose anything: a model, other files, or the checkpoints of a run that was stopped."""
        if self.path.is_file():
            raise InputError(f"The output folder {self.path} is a file.")
        if overwrite or self._holds(_STARTED) or self._has_own_model():
            return
        advice = "Choose another `--output-dir`, or pass `--overwrite`."
        if self._holds(_FINISHED):
            raise InputError(f"The model in {self.path} has changed since this run saved it. {advice}")
        if (self.work / "run.json").exists() or any(self.work.glob("training-*/checkpoint-*")):
            raise InputError(f"{self.path} holds another run: its recipe, data, model or hardware differs. {advice}")
        if any(entry != self.work for entry in self.path.glob("*")):
            raise InputError(f"{self.path} is not empty. {advice}")

    def start(self, recipe: str, record: dict[str, Any]) -> None:
        leftovers = [*self.path.glob("_saving*"), *([] if self._holds(_STARTED) else self.work.glob("training-*"))]
        for folder in leftovers:
            shutil.rmtree(folder)
        write_text(self.work / _STARTED / "recipe.yaml", recipe)
        write_settings(self.work / _STARTED / "run.json", {"identity": self.identity} | record)

    def save_model(self, save: Callable[[Path], None]) -> None:
        """Replaces any earlier model, and its record."""
        with replacing_model(self.path) as staging:
            save(staging)
            files = model_files(staging)
        for stale in ("report.json", "report.html", "summaries.jsonl"):
            (self.work / stale).unlink(missing_ok=True)
        write_text(self.work / "recipe.yaml", (self.work / _STARTED / "recipe.yaml").read_text(encoding="utf-8"))
        write_settings(self.work / "run.json", read_settings(self.work / _STARTED / "run.json") | {"files": files})

    def finish(self, spent: list[Path]) -> None:
        for folder in (*spent, self.work / _STARTED):
            shutil.rmtree(folder, ignore_errors=True)

    def write_json(self, name: str, value: Any) -> None:
        write_text(self.work / name, json.dumps(value, indent=2, ensure_ascii=False) + "\n")
