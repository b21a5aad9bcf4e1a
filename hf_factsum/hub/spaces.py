"""A metric as a Space, which `evaluate.load("user/name")` loads."""

from importlib import import_module, resources

from hf_factsum._hooks import METRICS
from hf_factsum.errors import unknown
from hf_factsum.metrics.base import ScorerMetric
from hf_factsum.training.cards import template
from hf_factsum.uploads import check_repo_id
from hf_factsum.wheel import WHEEL, build_wheel, requirements


def space_files(namespace: str, name: str) -> dict[str, bytes]:
    if name not in METRICS:
        raise unknown("metric", name, METRICS)
    module = import_module(f"hf_factsum.metrics.{name}")
    [metric] = [each for each in vars(module).values() if isinstance(each, type) and issubclass(each, ScorerMetric)]
    values = {"name": name, "space": check_repo_id(f"{namespace}/{name}"), "metric": metric, "wheel": WHEEL}
    card = (resources.files("hf_factsum.metrics") / f"cards/{name}.md").read_text(encoding="utf-8")
    values["card"] = card.replace(f'load("{name}")', f'load("{values["space"]}")')
    texts = {
        file: template(f"space/{source}.jinja", "hf_factsum.hub").render(values)
        for file, source in {f"{name}.py": "metric.py", "app.py": "app.py", "README.md": "README.md"}.items()
    }
    # A Space installs its requirements before it has its files, so the wheel is imported as it is.
    texts["requirements.txt"] = "".join(f"{each}\n" for each in requirements())
    return {file: text.encode() for file, text in texts.items()} | {WHEEL: build_wheel()}
