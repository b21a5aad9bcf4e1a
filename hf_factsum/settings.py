"""Options as people type them, in YAML or after `--set`, and as they are stored."""

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any, get_type_hints

import yaml
from pydantic import ConfigDict, TypeAdapter, ValidationError

from hf_factsum.data.files import write_text
from hf_factsum.errors import InputError, unknown

_VERSION = 1  # of stored settings


class _Loader(yaml.SafeLoader):
    """PyYAML alone reads `2e-4` as text, and lets a repeated key replace the first."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        keys = [key.value for key, _ in node.value]
        for place, (key, _) in enumerate(node.value):
            if key.value in keys[:place]:
                raise InputError(f"The key {key.value!r} is repeated on line {key.start_mark.line + 1}.")
        return super().construct_mapping(node, deep)


_Loader.add_implicit_resolver("tag:yaml.org,2002:float", re.compile(r"[-+]?[\d.]*\d[eE][-+]?\d+$"), "-+.0123456789")


def parse_yaml(text: str | bytes) -> Any:
    return yaml.load(text, _Loader)


def require_known(keys: Iterable[Any], valid: Iterable[str]) -> None:
    for key in keys:
        if key not in valid:
            raise unknown("key", key, valid)


def typed_fields(dataclass: Any, values: Mapping[str, Any]) -> dict[str, Any]:
    """`values` as the types of the dataclass's fields. YAML reads `no` and `off` as false."""
    hints = get_type_hints(dataclass)
    require_known(values, [each.name for each in fields(dataclass) if each.init])
    typed = {}
    for key, value in values.items():
        if value is False and key == "signal" and hints[key] is str:
            value = "off"
        elif value is False and key.endswith("_strategy"):
            value = "no"
        try:
            adapter: TypeAdapter[Any] = TypeAdapter(list[hints[key]], config=ConfigDict(arbitrary_types_allowed=True))  # type: ignore[valid-type]
            [typed[key]] = adapter.validate_python([value])
        except ValidationError as error:
            raise InputError(f"`{key}` is {value!r}. {error.errors()[0]['msg']}.") from error
    return typed


def with_version(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Settings as they are stored."""
    return {"version": _VERSION, **settings}


def without_version(stored: Mapping[str, Any], where: object) -> dict[str, Any]:
    if stored.get("version", _VERSION) != _VERSION:
        raise InputError(f"{where} was saved by a newer hf_factsum. Upgrade to load it.")
    return {key: value for key, value in stored.items() if key != "version"}


def read_settings(path: Path) -> dict[str, Any]:
    try:
        stored = dict(json.loads(path.read_bytes()))
    except (ValueError, TypeError) as error:
        raise InputError(f"{path} does not hold saved settings: {error}") from error
    return without_version(stored, path)


def write_settings(path: Path, settings: Mapping[str, Any]) -> None:
    write_text(path, json.dumps(with_version(settings), indent=2) + "\n")


def parse_setting(text: str) -> tuple[str, Any]:
    key, equals, value = text.partition("=")
    if not equals:
        raise InputError(f"--set needs key=value, not {text!r}.")
    if key in ("prefix", "format.prefix"):  # YAML would read "summarize: " as a mapping
        return key, value
    try:
        return key.strip(), parse_yaml(value)
    except yaml.YAMLError as error:
        raise InputError(f"--set {text}: the value is not valid YAML. Put it in quotation marks.") from error
