"""A recipe: its keys, and how it is read and checked before any work starts."""

from collections.abc import Sequence
from importlib import resources
from pathlib import Path
from typing import Any, Self

import yaml
from pydantic import Field, SerializeAsAny, ValidationError, field_validator, model_validator

from hf_factsum.errors import InputError, unknown
from hf_factsum.runner.schema import Section, explain
from hf_factsum.runner.steps import Candidates, Filter, GenerationOptions, Rank, Step
from hf_factsum.runner.training import Brio, Finetune
from hf_factsum.scorers.checker import FactChecker
from hf_factsum.seq2seq.input_format import InputFormat
from hf_factsum.settings import parse_yaml, require_known, typed_fields

STEPS: dict[str, type[Step]] = {step.__name__.lower(): step for step in (Filter, Finetune, Candidates, Rank, Brio)}
_VERSION = 1
_FILTER_RULES = ("share", "count", "threshold")


class Data(Section):
    path: str | None = None
    config: str | None = None
    split: str = "train"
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

    @field_validator("format")
    @classmethod
    def _format_keys(cls, values: dict[str, Any]) -> dict[str, Any]:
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
        for name, values in _named_steps(entries):
            step = STEPS[name]
            try:
                steps.append(step.from_keys(dict(values)) if issubclass(step, Brio) else step.model_validate(values))
            except ValueError as error:
                raise InputError(
                    f"{name}: {explain(error) if isinstance(error, ValidationError) else error}"
                ) from error
        return steps

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if not self.steps_to_run or not isinstance(self.steps_to_run[-1], Brio):
            raise InputError("The last step must train: `finetune` or `brio`.")
        if self.data.path is None:
            raise InputError("It names no data. Pass `--data PATH_OR_HUB_ID`, or try `--data sample:en`.")
        return self

    @property
    def steps_to_run(self) -> list[Step]:
        return [step for step in self.steps if not step.skip]

    def to_yaml(self) -> str:
        """With every default spelled out, in the form that `load_recipe` reads."""
        values = self.model_dump(mode="json")
        values["steps"] = [
            {type(step).__name__.lower(): keys.pop("arguments", {}) | keys}
            for step, keys in zip(self.steps, values["steps"], strict=True)
        ]
        return yaml.safe_dump(values, sort_keys=False, allow_unicode=True)


def load_recipe(name: str, settings: Sequence[tuple[str, Any]] = ()) -> Recipe:
    """A bundled recipe or a YAML file. Each setting replaces the value at a dotted key, such as `brio.margin`."""
    files = resources.files("hf_factsum.recipes").iterdir()
    bundled = {file.name.removesuffix(".yaml"): file for file in files if file.name.endswith(".yaml")}
    path = bundled.get(name) or Path(name).expanduser()
    if not path.is_file():
        raise unknown("recipe or recipe file", name, bundled)
    try:
        values = parse_yaml(path.read_bytes())
        if not isinstance(values, dict):
            raise InputError("It must be a mapping of keys to values.")
        values.setdefault("output_dir", f"runs/{Path(name).stem}")
        for key, value in settings:
            _set(values, key, value)
        return Recipe.model_validate(values)
    except ValidationError as error:
        raise InputError(f"Recipe {name}: {explain(error)}") from error
    except (yaml.YAMLError, InputError) as error:
        raise InputError(f"Recipe {name}: {error}") from error


def _named_steps(entries: Any) -> list[tuple[str, dict[str, Any]]]:
    """Each step's name and its keys, which stay part of `entries`."""
    if not isinstance(entries, list):
        raise InputError("`steps` must be a list, with a dash before each step.")
    steps = []
    for place, entry in enumerate(entries):
        entry = entries[place] = {entry: None} if isinstance(entry, str) else entry
        if not isinstance(entry, dict) or len(entry) != 1 or not isinstance(next(iter(entry.values())), dict | None):
            raise InputError(f"Step {place + 1} must be one name, with its keys indented under it.")
        [name] = entry
        if name not in STEPS:
            raise unknown("step", name, STEPS)
        entry[name] = entry[name] or {}
        steps.append((name, entry[name]))
    return steps


def _set(values: dict[str, Any], dotted: str, value: Any) -> None:
    first, *rest = dotted.split(".")
    steps = _named_steps(values.get("steps", []))
    if first in STEPS and rest:
        sections = [keys for name, keys in steps if name == first]
        if not sections:
            raise InputError(f"It has no `{first}` step for `{dotted}`.")
    elif first == "steps" and rest:
        return _set(values, ".".join(rest), value)
    else:
        # A bare key is most often a step's or a section's own: `learning_rate` for `brio.learning_rate`.
        nested = [*steps, *((name, keys) for name, keys in values.items() if isinstance(keys, dict))]
        if first not in Recipe.model_fields:
            require_known(
                [dotted], [*Recipe.model_fields, *(f"{name}.{key}" for name, keys in nested for key in keys)]
            )
        sections, rest = [values], [first, *rest]
    for section in sections:
        for key in rest[:-1]:
            if not isinstance(section.get(key), dict):
                section[key] = {}
            section = section[key]
        if first == "filter" and rest[-1] in _FILTER_RULES and value is not None:  # the new rule replaces the old
            section.update(dict.fromkeys(_FILTER_RULES))
        section[rest[-1]] = value
    return None
