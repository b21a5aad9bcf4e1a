"""Puts a saved model on the Hub, with its card and the wheel that the card installs."""

from collections.abc import Iterable
from dataclasses import fields, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from transformers import Seq2SeqTrainingArguments, Trainer

from hf_factsum.checkpoints import adapter_settings, save_pretrained
from hf_factsum.data.columns import DOCUMENT, column_values
from hf_factsum.data.files import write_text
from hf_factsum.model_files import EXTRACTOR, LOADED_WITH_A_MODEL, shareable_files
from hf_factsum.seq2seq.models import inner_model, learns_prompts
from hf_factsum.text.language import main_languages
from hf_factsum.training.cards import Card, Measure, plain_settings
from hf_factsum.uploads import check_repo_id, hub_api, public_name, upload
from hf_factsum.wheel import WHEEL, build_wheel

_STOCK_SETTINGS = ("learning_rate", "per_device_train_batch_size", "gradient_accumulation_steps", "seed")
_TIMINGS = ("runtime", "per_second", "preparation_time")


def push_model(
    folder: Path,
    repo_id: str,
    card: Card,
    *,
    private: bool,
    token: str | None = None,
    kept_in: object = None,
    names: Iterable[str] | None = None,
    **commit: Any,
) -> tuple[str, Any]:
    """The repo's full id, and the commit. A repo that exists keeps its visibility."""
    kept = f"The model is in {kept_in}." if kept_in else ""
    with hub_api(f"upload to {check_repo_id(repo_id)}", token, kept) as api:
        files, card = shareable_files(folder, names), _with_known_ids(api, card)
        repo_id = api.create_repo(repo_id, private=private, exist_ok=True).repo_id
        if commit.get("revision"):
            api.create_branch(repo_id, branch=commit["revision"], exist_ok=True)
        files |= {"README.md": card.render(folder, repo_id).encode(), WHEEL: build_wheel()}
        replaces = [*LOADED_WITH_A_MODEL, f"{EXTRACTOR}/*", "hf_factsum-*.whl"]
        return repo_id, upload(api, repo_id, files, replaces=replaces, **commit)


def _with_known_ids(api: Any, card: Card) -> Card:
    """The path of a folder that has since been moved looks like a Hub id."""
    kinds = {"base_model": "model", "dataset": "dataset", "measured_dataset": "dataset"}
    names = {key: getattr(card, key) for key in kinds}
    unknown: dict[str, Any] = {
        key: None for key, name in names.items() if name and not api.repo_exists(name, repo_type=kinds[key])
    }
    return replace(card, **unknown)


class Publishing(Trainer):
    """The stock method uploads all of `output_dir`, with the arguments and their paths. This uploads the model."""

    method: str  # its name on a card
    hub_model_id: str | None

    def init_hf_repo(self, token: str | None = None, private: bool | None = None) -> None:
        """With `push_to_hub=True` it runs when the trainer is built, so a refusal comes before any work."""
        if self.is_world_process_zero():
            with hub_api(f"create {self._repo_id()}", token or self.args.hub_token) as api:
                self.hub_model_id = api.create_repo(
                    self._repo_id(), private=self._private(private), exist_ok=True
                ).repo_id
        self.push_in_progress = None

    def _repo_id(self) -> str:
        return check_repo_id(self.hub_model_id or self.args.hub_model_id or Path(self.args.output_dir).absolute().name)

    def _private(self, private: bool | None) -> bool:
        return (self.args.hub_private_repo if private is None else private) is not False

    def push_to_hub(
        self,
        commit_message: str | None = "End of training",
        blocking: bool = True,
        token: str | None = None,
        revision: str | None = None,
        private: bool | None = None,
        **about: Any,
    ) -> Any:
        """Saves the model in `output_dir`, then uploads it. It always waits for the upload.

        Args:
            about: For the card: `dataset` (a Hub id), `language`, `license` and `tags`.
        """
        card, args = self._card(**about), self.args
        self.save_model(_internal_call=True)
        with TemporaryDirectory(prefix="_pushing", dir=args.output_dir if args.should_save else None) as temporary:
            folder = Path(temporary)  # `output_dir` may hold parts of an earlier model
            self.save_model(temporary, _internal_call=True)
            if not self.is_world_process_zero():
                return None
            adapter = adapter_settings(temporary)
            # Nobody else has a local base.
            if adapter and not public_name(adapter["base_model_name_or_path"]) and not learns_prompts(self.model):
                folder = folder / "merged"
                save_pretrained(folder, *self.load_model(temporary, None, args, None))
            self.hub_model_id, commit = push_model(
                folder,
                self._repo_id(),
                card,
                private=self._private(private),
                token=token or args.hub_token,
                kept_in=args.output_dir,
                commit_message=commit_message,
                revision=revision or args.hub_revision,
            )
        return commit

    def create_model_card(self, **about: Any) -> None:
        """Saves the model in `output_dir`, with the card that `push_to_hub` would give it."""
        card, folder = self._card(**about), Path(self.args.output_dir)
        self.save_model(_internal_call=True)
        if self.is_world_process_zero():
            write_text(folder / "README.md", card.render(folder, folder.absolute().name, uploaded=False))

    def _card(
        self, dataset: str | None = None, language: Any = None, license: str | None = None, tags: Any = ()
    ) -> Card:
        args, state = self.args, self.state
        stock = {each.name for each in fields(Seq2SeqTrainingArguments)} - set(_STOCK_SETTINGS)
        settings = plain_settings(
            {each.name: getattr(args, each.name) for each in fields(args) if each.name not in stock}
        )
        evaluations = [entry for entry in state.log_history if any(key.startswith("eval_") for key in entry)]
        # The weights are the best checkpoint's or the last step's. Figures from any other step are not theirs.
        step = state.best_global_step if args.load_best_model_at_end else None
        logged = {k: v for e in evaluations if e["step"] == (step or state.global_step) for k, v in e.items()}
        figures = {
            k.removeprefix("eval_"): v for k, v in logged.items() if k.startswith("eval_") and not k.endswith(_TIMINGS)
        }
        documents = () if self.train_dataset is None else column_values(self.train_dataset, DOCUMENT)
        return Card(
            methods=["finetune" if getattr(args, "ranking_weight", None) == 0 else self.method],
            base_model=public_name(inner_model(self.model).name_or_path),
            languages=_listed(language) or main_languages(documents),
            dataset=public_name(dataset),
            measured_dataset=public_name(dataset),
            license=license,
            tags=_listed(tags),
            settings=settings | {"steps": state.global_step},
            measures=[Measure(key, key, value) for key, value in figures.items()],
            measured_on="Measured on the trainer's evaluation data.",
        )


def _listed(value: Any) -> list[str]:
    return [value] if isinstance(value, str) else list(value or ())
