"""Typed sections that answer an unknown key with the nearest valid one."""

from collections.abc import Iterable, Mapping
from dataclasses import fields
from typing import Any, get_type_hints

from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError, model_validator
from transformers import GenerationConfig

from hf_factsum.errors import InputError, unknown


def require_known(keys: Iterable[Any], valid: Iterable[str]) -> None:
    for key in keys:
        if key not in valid:
            raise unknown("key", key, valid)


class Section(BaseModel):
    @model_validator(mode="before")
    @classmethod
    def _only_known_keys(cls, values: Any) -> Any:
        if isinstance(values, Mapping):
            require_known(values, cls.model_fields)
        return values


def typed_fields(dataclass: Any, values: Mapping[str, Any]) -> dict[str, Any]:
    """`values` as the types of the dataclass's fields. YAML reads `2e-4` as text, and `no` as false."""
    hints = get_type_hints(dataclass)
    require_known(values, [each.name for each in fields(dataclass) if each.init])
    typed = {}
    for key, value in values.items():
        if value is False and key.endswith("_strategy"):
            value = "no"
        try:
            adapter: TypeAdapter[Any] = TypeAdapter(list[hints[key]], config=ConfigDict(arbitrary_types_allowed=True))  # type: ignore[valid-type]
            [typed[key]] = adapter.validate_python([value])
        except ValidationError as error:
            raise InputError(f"`{key}` is {value!r}. {error.errors()[0]['msg']}.") from error
    return typed


def generation_options(options: dict[str, Any]) -> dict[str, Any]:
    require_known(options, [name for name in vars(GenerationConfig()) if not name.startswith("_")])
    return options


def explain(error: ValidationError) -> str:
    lines = []
    for problem in error.errors():
        place = ".".join(str(part) for part in problem["loc"] if not isinstance(part, int) and part != "steps")
        cause = problem.get("ctx", {}).get("error") or f"{problem['msg']}."
        lines.append(f"{place}: {cause}" if place else str(cause))
    return "\n".join(lines)
