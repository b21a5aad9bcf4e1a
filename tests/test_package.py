"""The package as users get it: installed outside the checkout, from a wheel or a git URL."""

import io
import json
import os
import shutil
import subprocess
import sys
import zipfile

import pytest
from conftest import ROOT, clean_environment

import hf_factsum
from hf_factsum.wheel import WHEEL, build_wheel

OFFLINE = ["--quiet", "--no-deps", "--no-index", "--no-build-isolation"]


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    folder = tmp_path_factory.mktemp("source") / "hf_factsum"
    shutil.copytree(ROOT, folder, ignore=shutil.ignore_patterns(".*", "runs", "build", "*.egg-info", "__pycache__"))
    git = ["git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@localhost"]
    for command in (["init", "-q"], ["add", "."], ["commit", "-qm", "All"]):
        subprocess.run([*git, *command], check=True)
    return folder


def installed(folder, requirement):
    """Runs code offline, in an empty folder, where only this installation provides the package."""
    python = clean_environment(folder / "venv") / "python"
    subprocess.run([python, "-m", "pip", "install", *OFFLINE, requirement], check=True)

    def run(code):
        environment = os.environ | {"HF_HUB_OFFLINE": "1", "HF_EVALUATE_OFFLINE": "1", "PYTHONPATH": ""}
        result = subprocess.run([python, "-c", code], cwd=folder, env=environment, capture_output=True, text=True)
        assert result.returncode == 0, result.stderr
        return result.stdout

    return run


@pytest.fixture(scope="module")
def from_wheel(tmp_path_factory, source):
    folder = tmp_path_factory.mktemp("wheel")
    subprocess.run([sys.executable, "-m", "pip", "wheel", *OFFLINE, "--wheel-dir", folder, source], check=True)
    return installed(folder, folder / WHEEL)


@pytest.fixture(scope="module")
def from_git(tmp_path_factory, source):
    return installed(tmp_path_factory.mktemp("git"), f"git+{source.as_uri()}")


@pytest.mark.parametrize("origin", ["from_wheel", "from_git"])
def test_bare_evaluate_and_the_quickstart_work(request, origin, encoder_dir, model_dir, nli_dir):
    texts = {"predictions": ["ann won", "bo lost"], "sources": ["ann won the race", "cid left"]}
    tiny = [f"checker.model={nli_dir}", "format.max_target_tokens=9", "data.max_rows=8", "data.held_back=2"]
    code = f"""
import evaluate, json
scores = evaluate.load("bertsource").compute(**{texts!r}, model_type={encoder_dir!r})
from hf_factsum.cli.main import main
assert not main(["run", "quickstart", "--model", {model_dir!r}, *("--set=" + each for each in {tiny!r})])
print(json.dumps([scores, open("runs/quickstart/README.md").read()]))"""
    found, card = json.loads(request.getfixturevalue(origin)(code).splitlines()[-1])
    scores = hf_factsum.get_scorer("bertsource", model_type=encoder_dir)(*texts.values())
    assert found == {"bertsource": pytest.approx(sum(scores) / 2)}
    assert "Unsupported summaries" in card


def test_the_wheel_is_complete_and_starts_light(from_wheel):
    """It also holds what the wheel that uploads carry does."""
    code = """
import pathlib, sys, hf_factsum
from hf_factsum.cli.main import build_parser
build_parser().format_help()
assert not {"torch", "transformers", "datasets", "numpy"} & set(sys.modules)
root = pathlib.Path(hf_factsum.__file__).parent
print(*(path.relative_to(root.parent) for path in root.rglob("*.*") if path.suffix != ".pyc"))"""
    folders = {"hf_factsum": "", "recipes": "hf_factsum/", "model_cards": "hf_factsum/"}
    paths = [(start, path) for folder, start in folders.items() for path in (ROOT / folder).rglob("*.*")]
    expected = {f"{start}{path.relative_to(ROOT)}" for start, path in paths if path.suffix != ".pyc"}
    carried = {
        name for name in zipfile.ZipFile(io.BytesIO(build_wheel())).namelist() if name.startswith("hf_factsum/")
    }
    assert set(from_wheel(code).split()) == carried == expected


def test_transformers_finds_the_task_without_an_import(from_wheel, model_dir):
    code = f"""
from transformers import pipeline
summarize = pipeline("factual-summarization", model={model_dir!r}, guard=False, max_new_tokens=5)
print(summarize("ann won")[0]["summary_text"])"""
    assert from_wheel(code).strip() == hf_factsum.Summarizer(model_dir, guard=False, max_new_tokens=5)("ann won").text


def test_every_public_name_loads():
    for name in hf_factsum.__all__:
        assert getattr(hf_factsum, name).__name__ == name
