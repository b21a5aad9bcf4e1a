"""Lets `evaluate.load` find this package's metrics by name, offline and from any folder.

`evaluate` has no plugin mechanism, so its module factory is wrapped when, and only if, it gets imported. Every
interpreter runs this file at start, so it imports nothing that is not loaded already.
"""

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from typing import Any

METRICS = ("bertsource", "factsum", "rouge_raw", "rouge_cs")
_LOADING = "evaluate.loading"


def install() -> None:
    if _LOADING in sys.modules:
        _wrap(sys.modules[_LOADING])
    else:
        sys.meta_path.insert(0, _Finder())


def _wrap(loading: "Any") -> None:
    factory = loading.evaluation_module_factory

    def evaluation_module_factory(path: str, *args: "Any", **kwargs: "Any") -> "Any":
        if path in METRICS:
            return loading.ImportableModule(f"hf_factsum.metrics.{path}", "hf_factsum")
        return factory(path, *args, **kwargs)

    loading.evaluation_module_factory = evaluation_module_factory


class _Finder:
    def find_spec(self, name: str, path: "Any" = None, target: "Any" = None) -> "ModuleSpec | None":
        if name != _LOADING:
            return None
        from importlib.machinery import PathFinder

        spec: Any = PathFinder.find_spec(name, path)
        if spec is not None:
            execute = spec.loader.exec_module

            def exec_module(module: "Any") -> None:
                execute(module)
                _wrap(module)

            spec.loader.exec_module = exec_module
        return spec
