"""A recipe: its keys, and how it is read and checked before any work starts."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Self

import yaml
from huggingface_hub import JobHardware
from pydantic import AfterValidator, Field, SerializeAsAny, ValidationError, field_validator, model_validator

from hf_factsum.errors import InputError, unknown
from hf_factsum.runner.extraction import Extractive, Label, Pairs
from hf_factsum.runner.judging import Claims, Judge
from hf_factsum.runner.recipe_files import STEPS, find_recipe, named_steps, read_recipe, require_effect, set_key
from hf_factsum.runner.schema import Section, explain
from hf_factsum.runner.steps import Candidates, Filter, GenerationOptions, Rank, Step
from hf_factsum.runner.training import Training
from hf_factsum.runner.writing import Brio, Dasum, Finetune, Writing
from hf_factsum.scorers.checker import FactChecker
from hf_factsum.seq2seq.input_format import InputFormat
from hf_factsum.settings import typed_fields
from hf_factsum.uploads import check_repo_id

_VERSION = 1
_STAGES: dict[type[Step], int] = {
    Label: 0,
    Extractive: 0,
    Pairs: 1,
    Candidates: 2,
    Rank: 2,
    Finetune: 2,
    Brio: 2,
    Dasum: 2,
}


class Data(Section):
    path: str | None = None
    config: str | None = None
    split: str = "train"
    encoding: str | None = None
    document_column: str | None = None
    summary_column: str | None = None
    headline_column: str | None = None
    max_rows: int | None = Field(default=None, gt=0)
    held_back: int = Field(default=200, gt=0)
    eval_rows: int = Field(default=50, gt=0)


class Report(Section):
    data: str | None = None
    split: str = "validation"
    judge: str | None = None
    generation: GenerationOptions = {}

    @field_validator("generation")
    @classmethod
    def _plain_decoding(cls, options: dict[str, Any]) -> dict[str, Any]:
        for name in options.keys() & {"num_beam_groups", "diversity_penalty", "num_return_sequences"}:
            raise InputError(f"`{name}` does not apply: these options are saved with the model, for one summary.")
        return options


class Hub(Section):
    repo_id: Annotated[str, AfterValidator(check_repo_id)] | None = None
    private: bool = True
    license: str | None = None


class Job(Section):
    flavor: str = "a10g-large"
    timeout: str = "12h"
    image: str = "python:3.12"
    namespace: str | None = None

    @field_validator("flavor")
    @classmethod
    def _known_flavor(cls, flavor: str) -> str:
        if flavor not in (known := [each.value for each in JobHardware]):
            raise unknown("hardware", flavor, known)
        return flavor

    @field_validator("timeout", mode="before")
    @classmethod
    def _with_unit(cls, timeout: Any) -> Any:
        if not re.fullmatch(r"(?=.*[1-9])\d+(\.\d+)?[smhd]", str(timeout)):
            raise InputError(f"{timeout!r} is no time limit. Give a number and a unit, such as 90m, 12h or 2d.")
        return timeout


class Recipe(Section):
    """docs/recipes.md describes each key."""

    version: int = Field(default=_VERSION, le=_VERSION)
    model: str
    output_dir: str
    seed: int = Field(default=0, ge=0, lt=2**32)
    data: Data = Data()
    format: dict[str, Any] = {}
    checker: dict[str, Any] = Field(default={}, validate_default=True)
    steps: list[SerializeAsAny[Step]]
    report: Report = Report()
    cache_dir: str | None = None
    hub: Hub = Hub()
    job: Job = Job()

    @field_validator("format")
    @classmethod
    def _format_keys(cls, values: dict[str, Any]) -> dict[str, Any]:
        if "signal" in values:
            raise InputError("Set `signal` in the `dasum` step.")
        return typed_fields(InputFormat, values)

    @field_validator("checker")
    @classmethod
    def _checker_keys(cls, values: dict[str, Any]) -> dict[str, Any]:
        values = {"fast": True} | typed_fields(FactChecker, values)
        FactChecker(**values)
        return values

    @field_validator("steps", mode="before")
    @classmethod
    def _build_steps(cls, entries: Any) -> list[Step]:
        steps = []
        for name, values in named_steps(entries):
            step = STEPS[name]
            try:
                steps.append(step.from_keys(dict(values)))
            except ValueError as error:
                raise InputError(
                    f"{name}: {explain(error) if isinstance(error, ValidationError) else error}"
                ) from error
        return steps

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if not self.steps_to_run or not isinstance(self.steps_to_run[-1], Training):
            raise InputError("The last step must train: `finetune`, `brio`, `dasum`, `extractive` or `judge`.")
        if self.judges and [type(step) for step in self.steps_to_run if not isinstance(step, Filter)] != [
            Claims,
            Judge,
        ]:
            raise InputError(
                "A judge's recipe has the steps `claims` and `judge`, in that order, and perhaps `filter`."
            )
        # Picking sentences comes first, on the documents. After `pairs`, the rows are the rewriter's.
        stages = [_STAGES[type(step)] for step in self.steps_to_run if type(step) in _STAGES]
        if stages != sorted(stages) or stages.count(1) > 1 or (self.extracts and self.writes and 1 not in stages):
            raise InputError("The order must be `label` and `extractive`, then `pairs`, then the rewriter's steps.")
        if not self.writes and (self.format or self.report.generation):
            raise InputError("`format` and `report.generation` are for encoder-decoders. Set the last step's keys.")
        if self.data.path is None:
            raise InputError("It names no data. Pass `--data PATH_OR_HUB_ID`, or try `--data sample:en`.")
        return self

    @property
    def steps_to_run(self) -> list[Step]:
        return [step for step in self.steps if not step.skip]

    @property
    def extracts(self) -> bool:
        return any(isinstance(step, Label | Extractive | Pairs) for step in self.steps_to_run)

    @property
    def judges(self) -> bool:
        return any(isinstance(step, Claims | Judge) for step in self.steps_to_run)

    @property
    def writes(self) -> bool:
        """Whether `model` is an encoder-decoder."""
        return isinstance(self.steps_to_run[-1], Writing)

    def values(self) -> dict[str, Any]:
        """With every default spelled out, in the form that `load_recipe` reads."""
        values = self.model_dump(mode="json")
        values["steps"] = [
            {step.name: keys.pop("arguments", {}) | keys}
            for step, keys in zip(self.steps, values["steps"], strict=True)
        ]
        return values

    def to_yaml(self) -> str:
        return yaml.safe_dump(self.values(), sort_keys=False, allow_unicode=True)


def load_recipe(name: str, settings: Sequence[tuple[str, Any]] = ()) -> Recipe:
    """A bundled recipe or a YAML file. Each setting replaces the value at a dotted key, such as `brio.margin`."""
    path = find_recipe(name, Path())
    try:
        values = read_recipe(path)
        values.setdefault("output_dir", f"runs/{Path(name).stem}")
        for key, value in settings:
            set_key(values, key, value, list(Recipe.model_fields))
        require_effect(values, [key for key, _ in settings])
        return Recipe.model_validate(values)
    except ValidationError as error:
        raise InputError(f"Recipe {name}: {explain(error)}") from error
    except (yaml.YAMLError, InputError) as error:
        raise InputError(f"Recipe {name}: {error}") from error
