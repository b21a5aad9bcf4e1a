"""Training progress as one bar on standard error, so that standard output holds only results."""

from typing import Any

from datasets.utils import is_progress_bar_enabled
from tqdm.auto import tqdm
from transformers import PrinterCallback, ProgressCallback, TrainerCallback


class _Bar(TrainerCallback):
    def __init__(self, name: str, terms: tuple[str, ...]) -> None:
        self.name, self.terms = name, terms

    def on_train_begin(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self.bar = tqdm(
            total=state.max_steps,
            desc=self.name,
            unit="step",
            disable=not (is_progress_bar_enabled() and state.is_world_process_zero),
        )

    def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self.bar.update(state.global_step - self.bar.n)

    def on_log(self, args: Any, state: Any, control: Any, logs: dict[str, float], **_: Any) -> None:
        if terms := {name: f"{logs[name]:.2f}" for name in self.terms if name in logs}:
            self.bar.set_postfix(terms)

    def on_train_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self.bar.close()


def show_progress(trainer: Any, step: str) -> None:
    trainer.remove_callback(ProgressCallback)
    trainer.remove_callback(PrinterCallback)
    trainer.add_callback(_Bar(f"Training ({step})", trainer.term_names))
