"""The package as users get it: a wheel, imported from another folder."""

import json
import os
import shutil
import subprocess
import sys

import pytest
from conftest import ROOT

import hf_factsum


@pytest.fixture(scope="module")
def from_wheel(tmp_path_factory):
    """Runs code offline, in an empty folder, where only the wheel provides the package."""
    folder = tmp_path_factory.mktemp("wheel")
    ignored = shutil.ignore_patterns(".*", "runs", "build", "*.egg-info", "__pycache__")
    shutil.copytree(ROOT, folder / "source", ignore=ignored)
    install = ["install", "--quiet", "--no-deps", "--no-index", "--no-build-isolation", "--target", folder / "site"]
    subprocess.run([sys.executable, "-m", "pip", *install, folder / "source"], check=True)
    libraries = [path for path in sys.path if path.endswith("site-packages")]
    start = f"import site, sys; site.addsitedir({str(folder / 'site')!r}); sys.path += {libraries!r}\n"

    def run(code):
        environment = os.environ | {"HF_HUB_OFFLINE": "1", "HF_EVALUATE_OFFLINE": "1", "PYTHONPATH": ""}
        command = [sys.executable, "-S", "-c", start + code]
        result = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
        assert result.returncode == 0, result.stderr
        return result.stdout

    return run


def test_evaluate_finds_bertsource_without_an_import(from_wheel, encoder_dir):
    texts = {"predictions": ["ann won", "bo lost"], "sources": ["ann won the race", "cid left"]}
    code = f"""
import evaluate, json
print(json.dumps(evaluate.load("bertsource").compute(**{texts!r}, model_type={encoder_dir!r})))"""
    scores = hf_factsum.get_scorer("bertsource", model_type=encoder_dir)(*texts.values())
    assert json.loads(from_wheel(code)) == {"bertsource": pytest.approx(sum(scores) / 2)}


def test_the_wheel_is_complete_and_starts_light(from_wheel):
    code = """
from hf_factsum.cli.parser import build_parser
build_parser().format_help()
assert not {"torch", "transformers", "datasets", "numpy"} & set(sys.modules)
import hf_factsum, pathlib
print(*(path.relative_to("site/hf_factsum") for path in pathlib.Path("site/hf_factsum").rglob("*")))"""
    sources = [path.relative_to(ROOT / "hf_factsum") for path in (ROOT / "hf_factsum").rglob("*.*")]
    recipes = [path.relative_to(ROOT) for path in (*ROOT.glob("recipes/*.yaml"), *ROOT.glob("model_cards/*.jinja"))]
    assert {str(path) for path in (*sources, *recipes) if path.suffix != ".pyc"} <= set(from_wheel(code).split())


def test_transformers_finds_the_task_without_an_import(from_wheel, model_dir):
    code = f"""
from transformers import pipeline
summarize = pipeline("factual-summarization", model={model_dir!r}, guard=False, max_new_tokens=5)
print(summarize("ann won")[0]["summary_text"])"""
    assert from_wheel(code).strip() == hf_factsum.Summarizer(model_dir, guard=False, max_new_tokens=5)("ann won").text


def test_every_public_name_loads():
    for name in hf_factsum.__all__:
        assert getattr(hf_factsum, name).__name__ == name
