"""A run's output folder: the model and its card at the top, and all else in `_run`."""

import json
import shutil
from pathlib import Path
from typing import Any

from hf_factsum.data.files import write_text
from hf_factsum.errors import InputError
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

    def is_done(self) -> bool:
        saved = any((self.path / name).exists() for name in ("config.json", "adapter_config.json"))
        return saved and self._holds(_FINISHED) and (self.work / "report.json").exists() and not self._holds(_STARTED)

    def check(self, overwrite: bool) -> None:
        """Refuses to lose anything: a model, other files, or the checkpoints of a run that was stopped."""
        if self.path.is_file():
            raise InputError(f"The output folder {self.path} is a file.")
        if overwrite or self._holds(_STARTED) or self._holds(_FINISHED):
            return
        advice = "Choose another `--output-dir`, or pass `--overwrite`."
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

    def adopt_model(self) -> None:
        """The saved model is now this run's."""
        for stale in ("report.json", "summaries.jsonl"):
            (self.work / stale).unlink(missing_ok=True)
        for name in ("recipe.yaml", "run.json"):
            write_text(self.work / name, (self.work / _STARTED / name).read_text(encoding="utf-8"))

    def finish(self, spent: list[Path]) -> None:
        for folder in (*spent, self.work / _STARTED):
            shutil.rmtree(folder, ignore_errors=True)

    def write_json(self, name: str, value: Any) -> None:
        write_text(self.work / name, json.dumps(value, indent=2, ensure_ascii=False) + "\n")
