"""A recipe's keys as its file, the files that it extends and `--set` give them."""

from importlib import resources
from pathlib import Path
from typing import Any

from hf_factsum.errors import InputError, unknown
from hf_factsum.runner.extraction import Extractive, Label, Pairs
from hf_factsum.runner.judging import Claims, Judge
from hf_factsum.runner.steps import Candidates, Filter, Rank, Step
from hf_factsum.runner.writing import Brio, Dasum, Finetune
from hf_factsum.settings import parse_yaml, require_known

STEPS: dict[str, type[Step]] = {
    step.__name__.lower(): step
    for step in (Filter, Finetune, Candidates, Rank, Brio, Label, Extractive, Pairs, Dasum, Claims, Judge)
}
_FILTER_RULES = {"share", "count", "threshold"}


def find_recipe(name: str, folder: Path) -> Path:
    """A bundled one, or a file relative to `folder`."""
    files = resources.files("hf_factsum.recipes").iterdir()
    bundled = {file.name.removesuffix(".yaml"): Path(str(file)) for file in files if file.name.endswith(".yaml")}
    path = bundled.get(name) or folder / Path(name).expanduser()
    if not path.is_file():
        raise unknown("recipe or recipe file", name, bundled)
    return path


def read_recipe(path: Path, extended_by: tuple[Path, ...] = ()) -> dict[str, Any]:
    """Its keys over those of the recipes that it `extends`. A step changes the one of its name, or is added."""
    if path.resolve() in extended_by:
        raise InputError(f"{path.name} extends itself.")
    values = parse_yaml(path.read_bytes())
    if not isinstance(values, dict):
        raise InputError("It must be a mapping of keys to values.")
    bases = values.pop("extends", None) or []
    layers = [
        read_recipe(find_recipe(str(base), path.parent), (*extended_by, path.resolve()))
        for base in (bases if isinstance(bases, list) else [bases])
    ]
    merged, *later = *layers, values
    for layer in later:
        for name, keys in named_steps(layer.pop("steps", [])):
            same = [own for other, own in named_steps(merged.setdefault("steps", [])) if other == name]
            for own in same:
                _merge(_without_old_rule(name, own, keys), keys)
            merged["steps"] += [] if same else [{name: keys}]
        _merge(merged, layer)
    return merged


def _merge(values: dict[str, Any], changes: dict[str, Any]) -> None:
    for key, value in changes.items():
        if isinstance(value, dict) and isinstance(values.get(key), dict):
            _merge(values[key], value)
        else:
            values[key] = value


def _without_old_rule(step: str, keys: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """A filter's new rule replaces its old one."""
    if step in ("filter", "pairs") and any(changes.get(rule) is not None for rule in _FILTER_RULES):
        keys.update(dict.fromkeys(keys.keys() & _FILTER_RULES))
    return keys


def named_steps(entries: Any) -> list[tuple[str, dict[str, Any]]]:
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


def set_key(values: dict[str, Any], dotted: str, value: Any, top_keys: list[str]) -> None:
    first, *rest = dotted.split(".")
    steps = named_steps(values.get("steps", []))
    if first in STEPS and rest:
        sections = [keys for name, keys in steps if name == first]
        if not sections:
            raise InputError(f"It has no `{first}` step for `{dotted}`.")
    elif first == "steps" and rest:
        return set_key(values, ".".join(rest), value, top_keys)
    else:
        # A bare key is most often a step's or a section's own: `learning_rate` for `brio.learning_rate`.
        nested = [*steps, *((name, keys) for name, keys in values.items() if isinstance(keys, dict))]
        if first not in top_keys:
            require_known([dotted], [*top_keys, *(f"{name}.{key}" for name, keys in nested for key in keys)])
        sections, rest = [values], [first, *rest]
    for section in sections:
        for key in rest[:-1]:
            if not isinstance(section.get(key), dict):
                section[key] = {}
            section = section[key]
        _without_old_rule(first, section, {rest[-1]: value})[rest[-1]] = value
    return None


def require_effect(values: dict[str, Any], changed: list[str]) -> None:
    """A setting for a step that the recipe skips would be ignored without a word."""
    changed, steps = [key.removeprefix("steps.") for key in changed], named_steps(values.get("steps", []))
    for key in changed:
        step = key.partition(".")[0]
        skips = [keys.get("skip") is True for name, keys in steps if name == step]
        if skips and all(skips) and f"{step}.skip" not in changed:
            raise InputError(f"It skips `{step}`, so `{key}` has no effect. Add --set {step}.skip=false.")
