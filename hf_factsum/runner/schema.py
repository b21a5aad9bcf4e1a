"""Typed sections that answer an unknown key with the nearest valid one."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ValidationError, model_validator
from transformers import GenerationConfig

from hf_factsum.settings import require_known
from hf_factsum.text.language import check_language

Language = Annotated[str | None, AfterValidator(check_language)]


class Section(BaseModel):
    @model_validator(mode="before")
    @classmethod
    def _only_known_keys(cls, values: Any) -> Any:
        if isinstance(values, Mapping):
            require_known(values, cls.model_fields)
        return values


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
