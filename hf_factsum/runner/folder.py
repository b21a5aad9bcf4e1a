"""A run's output folder: the model at the top, and all else in `_run`, which uploads to the Hub leave out."""

import json
from pathlib import Path
from typing import Any

from hf_factsum.data.files import write_text
from hf_factsum.errors import InputError


class RunFolder:
    def __init__(self, path: str, overwrite: bool) -> None:
        """Refuses a folder whose content would be lost. A run that was stopped left nothing but saved work."""
        self.path = Path(path).expanduser()
        self.work = self.path / "_run"
        if self.path.is_file():
            raise InputError(f"The output folder {self.path} is a file.")
        if not overwrite and any(entry != self.work for entry in self.path.glob("*")):
            raise InputError(f"{self.path} is not empty. Choose another `--output-dir`, or pass `--overwrite`.")

    def write(self, name: str, text: str) -> None:
        write_text(self.work / name, text)

    def write_json(self, name: str, value: Any) -> None:
        self.write(name, json.dumps(value, indent=2, ensure_ascii=False) + "\n")
