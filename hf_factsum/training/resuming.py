"""Checkpoints that a stopped run can go on from."""

import json
import time
from pathlib import Path
from typing import Any

from transformers import TrainerCallback

from hf_factsum import processes

SAVE_EVERY = 300.0  # seconds


def last_whole_checkpoint(folder: str | Path) -> str | None:
    """A kill or a full disk can leave the newest one in part. `Trainer` writes its state last."""
    steps = {int(step): path for path in Path(folder).glob("checkpoint-*") if (step := path.name[11:]).isdecimal()}
    for _, path in sorted(steps.items(), reverse=True):
        try:
            json.loads((path / "trainer_state.json").read_bytes())
        except (OSError, ValueError):
            continue
        random_states = [file for file in path.glob("rng_state*.pth") if file.stat().st_size]
        if len(random_states) >= processes.count() or not (path / "optimizer.pt").exists():
            return str(path)
    return None


class TimedSaving(TrainerCallback):
    """A step takes from milliseconds to minutes, so no number of steps suits every run."""

    def on_train_begin(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self.on_save(args, state, control)

    def on_save(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self._due = time.monotonic() + SAVE_EVERY

    def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        control.should_save |= processes.on_first(lambda: time.monotonic() >= self._due)
