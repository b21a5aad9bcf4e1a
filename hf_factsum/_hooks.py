"""Lets `evaluate.load` find this package's metrics by name, and `transformers.pipeline` its task.

Neither library has a plugin mechanism, so each is told when, and only if, it gets imported. Every interpreter runs
this file at start, so it imports nothing that is not loaded already.
"""

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from typing import Any

METRICS = ("bertsource", "factsum", "rouge_raw", "rouge_cs", "factcc", "dae", "memes_cs")


def install() -> None:
    for name, tell in _AFTER_IMPORT.items():
        if name in sys.modules:
            tell(sys.modules[name])
    sys.meta_path.insert(0, _Finder())


def _add_metrics(loading: "Any") -> None:
    factory = loading.evaluation_module_factory

    def evaluation_module_factory(path: str, *args: "Any", **kwargs: "Any") -> "Any":
        if path in METRICS:
            return loading.ImportableModule(f"hf_factsum.metrics.{path}", "hf_factsum")
        return factory(path, *args, **kwargs)

    loading.evaluation_module_factory = evaluation_module_factory


def _add_task(_: "Any") -> None:
    __import__("hf_factsum.summarizer.pipeline")


_AFTER_IMPORT = {"evaluate.loading": _add_metrics, "transformers.pipelines": _add_task}


class _Finder:
    def find_spec(self, name: str, path: "Any" = None, target: "Any" = None) -> "ModuleSpec | None":
        if name not in _AFTER_IMPORT:
            return None
        from importlib.machinery import PathFinder

        spec: Any = PathFinder.find_spec(name, path)
        if spec is not None:
            execute = spec.loader.exec_module

            def exec_module(module: "Any") -> None:
                execute(module)
                _AFTER_IMPORT[name](module)

            spec.loader.exec_module = exec_module
        return spec
