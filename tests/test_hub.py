"""Uploads, jobs and Spaces, through the real client, against the loopback stand-in."""

import io
import json
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import hub
import pytest
from conftest import ROOT, clean_environment
from huggingface_hub import ModelCard
from pyarrow import parquet

from hf_factsum import get_scorer
from hf_factsum.cli.main import main
from hf_factsum.wheel import WHEEL, build_wheel

SCORE = re.compile(r"\d\.\d+(?:e-\d+)?")


def scores_in(text):
    return list(map(float, SCORE.findall(text)))


@pytest.fixture
def server(tmp_path):
    with hub.stand_in(tmp_path / "home") as server:

        def python(*arguments, interpreter=sys.executable, **changes):
            environment = {name: value for name, value in (server.environment | changes).items() if value is not None}
            command = [interpreter, *map(str, arguments)]
            return subprocess.run(command, env=environment, cwd=tmp_path, capture_output=True, text=True)

        server.python = python
        yield server


def assert_nothing_private(files, *secrets):
    for name, content in files.items():
        assert name.endswith((".json", ".safetensors", "README.md", WHEEL)), name
        assert not name.startswith(("_", "checkpoint"))
        assert not any(str(secret).encode() in content for secret in (*secrets, hub.TOKEN)), name


def test_each_kind_of_model_is_pushed_and_its_card_runs(server, request, tmp_path, model_dir, encoder_dir, nli_dir):
    for name in ("ranked", "corrupted", "articles", "claims"):
        request.getfixturevalue(name).save_to_disk(tmp_path / name)
    (model := request.getfixturevalue("model")).final_logits_bias[0, 2] = -20  # never an empty summary
    model.save_pretrained(model_dir)
    result = server.python(ROOT / "tests/pushing.py", tmp_path, model_dir, encoder_dir, nli_dir)
    assert result.returncode == 0, result.stderr[-3000:]
    outputs = json.loads(result.stdout.splitlines()[-1])
    assert len(outputs) == len(server.repos) == 12 and all(server.private.values())
    for name, (local, *by_id) in outputs.items():
        assert local.strip() and len(by_id) == (2 if name.startswith(("brio", "local-lora", "dasum")) else 1), name
        for text in by_id:  # an adapter that is merged for the upload rounds differently
            assert SCORE.split(text) == SCORE.split(local), name
            assert scores_in(text) == pytest.approx(scores_in(local), abs=1e-5), name
        files = server.repos[f"me/{name}"]
        assert_nothing_private(files, tmp_path.parent, request.getfixturevalue("data")["document"][0])
        # An adapter whose base is a local folder would be of no use to anyone.
        assert ("adapter_config.json" in files) == (name.endswith(("lora", "embedding")) and "local" not in name)
    card, adapter = (ModelCard(server.repos[name]["README.md"].decode()) for name in ("me/brio", "me/brio-lora"))
    assert (card.data.base_model, adapter.data.base_model, adapter.data.library_name) == (None, "me/brio", "peft")
    assert card.data.license == "mit" and card.data.language and "brio" in card.data.tags
    assert {"rouge", "cross_entropy"} <= {each.metric_type for each in card.data.eval_results}
    assert "Its factuality was not measured." in card.text and "| `margin` | 0.12 |" in card.text


@pytest.fixture
def recipe(tmp_path, data, model_dir, nli_dir):
    data.to_json(tmp_path / "rows.jsonl")
    settings = [f"checker.model={nli_dir}", "format.max_target_tokens=12"]
    flags = ["--data", str(tmp_path / "rows.jsonl"), "--model", model_dir, "--output-dir", str(tmp_path / "out")]
    return ["run", "quickstart", *flags, *(f"--set={each}" for each in settings)]


def test_a_failed_upload_keeps_the_model_and_the_same_command_mends_it(server, recipe, tmp_path):
    code = f"""
import os
from hf_factsum.cli.main import main
for token in ("", "hf_wrong", {hub.TOKEN!r}):
    os.environ["HF_TOKEN"] = token
    print(main({recipe!r} + ["--push-to-hub", "me/model"]), os.path.exists("out"))"""
    server.failures["/commit/main"] = 500
    result = server.python("-c", code)
    assert result.stdout.splitlines() == ["2 False", "2 False", "2 True"], result.stderr
    for message in ("there is no Hugging Face token", "refused (401: Invalid token)", f"The model is in {tmp_path}"):
        assert message in result.stderr
    assert "Traceback" not in result.stderr and not server.repos["me/model"]

    server.failures.clear()
    (tmp_path / "out/vocab.txt").write_text("Not the model's.")
    result = server.python("-m", "hf_factsum", *recipe, "--push-to-hub", "me/model", "--json")
    assert "holds this very run" in result.stderr and server.private["me/model"]
    files = server.repos["me/model"]
    assert files["model.safetensors"] == (tmp_path / "out/model.safetensors").read_bytes()
    assert_nothing_private(files, tmp_path.parent)
    results = {
        each.metric_type: each.metric_value for each in ModelCard(files["README.md"].decode()).data.eval_results
    }
    for key in ("unsupported", "rougeL"):
        assert results[key] == pytest.approx(
            100 * json.loads(result.stdout)["table"]["changes"]["After"][key]["after"], abs=1e-3
        )


def test_a_job_from_an_installed_wheel_produces_the_model_in_a_clean_environment(server, recipe, tmp_path):
    def run_job(request):
        (tmp_path / "worker/work").mkdir(parents=True)
        kept = ("HF_ENDPOINT", "HF_HUB_DISABLE_XET", "HF_HUB_DISABLE_TELEMETRY", "NO_PROXY", "no_proxy")
        environment = {name: server.environment[name] for name in kept} | request["secrets"] | request["environment"]
        environment |= {"PATH": f"{clean_environment(tmp_path / 'worker/venv')}:/usr/bin:/bin", "PIP_NO_INDEX": "1"}
        environment |= {"HOME": str(tmp_path / "worker"), "HF_UPDATE_DOWNLOAD_COUNTS": "0"}
        (tmp_path / "rows.jsonl").unlink()
        done = subprocess.run(
            request["command"], env=environment, cwd=tmp_path / "worker/work", capture_output=True, text=True
        )
        server.job_ends_as = "ERROR" if done.returncode else "COMPLETED"
        return done.stdout + done.stderr

    server.run_job, python = run_job, clean_environment(tmp_path / "user") / "python"
    (tmp_path / WHEEL).write_bytes(build_wheel())
    assert not server.python("-m", "pip", "install", "--no-index", "--no-deps", WHEEL, interpreter=python).returncode
    flags = ["--job", "--push-to-hub", "me/model", "--flavor", "l4x1", "--timeout", "90m"]
    result = server.python(python.with_name("hf-factsum"), *recipe, *flags, interpreter=python)
    assert result.returncode == 0 and "Unsupported summaries" in result.stdout, result.stdout + result.stderr

    [request], [(staging, staged)] = server.jobs, server.deleted.items()
    assert (request["flavor"], request["timeoutSeconds"], request["secrets"]) == (
        "l4x1",
        5400,
        {"HF_TOKEN": hub.TOKEN},
    )
    assert hub.TOKEN not in str(request["command"]) and str(tmp_path.parent).encode() not in staged["recipe.yaml"]
    assert server.private[staging] and list(server.repos) == ["me/model"]
    assert parquet.read_schema(io.BytesIO(staged["inputs/2.parquet"])).names == ["document", "summary"]
    sent, own = (zipfile.ZipFile(io.BytesIO(wheel)) for wheel in (staged[WHEEL], build_wheel()))
    assert {name: sent.read(name) for name in sent.namelist() if "RECORD" not in name} == {
        name: own.read(name) for name in own.namelist() if "RECORD" not in name
    }
    assert_nothing_private(server.repos["me/model"], tmp_path.parent, "inputs/")
    assert "model-index" in server.repos["me/model"]["README.md"].decode()
    assert "model.safetensors" in server.repos["me/model"]


def test_a_job_that_fails_or_is_refused_says_so_and_leaves_no_data(server, recipe):
    command = ["-m", "hf_factsum", *recipe, "--job", "--push-to-hub", "me/model"]
    server.job_ends_as = "ERROR"
    assert "The job ended as ERROR" in server.python(*command).stderr
    server.failures["/api/jobs/me"] = 402
    assert "Cannot start the job: the Hub refused (402" in server.python(*command).stderr
    server.failures["/api/validate-yaml"] = 400
    assert "Cannot create me/model: the Hub refused" in server.python(*command, "--set=hub.license=Mine").stderr
    assert len(server.deleted) == 2 and list(server.repos) == ["me/model"]


def test_a_dry_run_shows_what_would_be_sent_and_a_bad_job_is_refused(recipe, capsys, model_dir, monkeypatch):
    monkeypatch.setattr("hf_factsum.uploads.HfApi", None)  # nothing may be sent
    (Path(model_dir) / "notes.txt").write_text("Not for anyone else.")
    job = [*recipe, "--job", "--push-to-hub", "me/model"]
    capsys.readouterr()
    assert main([*job, "--dry-run", "--json", "--flavor", "a100x4"]) == 0
    plan = json.loads(capsys.readouterr().out)
    files = plan["staging_repo"]["bytes"]
    assert {
        WHEEL,
        "recipe.yaml",
        plan["recipe"]["data"]["path"],
        f"{plan['recipe']['model']}/model.safetensors",
    } <= set(files)
    assert not any(name.endswith("notes.txt") for name in files)
    assert "--nproc_per_node 4" in plan["job"]["command"][-1] and plan["job"]["secrets"] == ["HF_TOKEN"]
    for command, message in (
        ([*recipe, "--job"], "its model would be lost"),
        ([*recipe, "--dry-run"], "goes with --job"),
        ([*job, "--flavor", "a100-larg"], "Did you mean 'a100-large'"),
        ([*job, "--timeout", "12"], "a number and a unit"),
        ([*job, "--set=format.max_source_tokens=999"], "only 64 positions"),
        ([*job, "--set=brio.hub_token=hf_x"], "never in a recipe"),
    ):
        assert main(command) == 2
        assert message in capsys.readouterr().err


def test_a_published_metric_loads_where_the_package_is_not_installed(server, tmp_path, encoder_dir, capsys):
    assert main(["publish", "me", "--output-dir", str(tmp_path / "spaces")]) == 0
    assert main(["publish", "me", "--output-dir", str(tmp_path / "spaces")]) == 2
    result = server.python("-m", "hf_factsum", "publish", "me")
    assert result.returncode == 0 and len(server.repos) == 7, result.stderr
    for name, files in server.repos.items():
        assert files == {path.name: path.read_bytes() for path in (tmp_path / "spaces" / Path(name).name).iterdir()}
        assert b"factsum" not in files["requirements.txt"] and b"transformers" in files["requirements.txt"]
        assert ModelCard(files["README.md"].decode()).data.tags == ["evaluate", "metric"]
        compile(files["app.py"], "app.py", "exec")
    shutil.rmtree(tmp_path / "spaces")

    code = f"""
import evaluate, importlib.util
assert importlib.util.find_spec("hf_factsum") is None
texts = {{"predictions": ["ann won"], "sources": ["ann won the race"]}}
print(evaluate.load("me/bertsource").compute(**texts, model_type={encoder_dir!r})["bertsource"])"""
    result = server.python("-c", code, interpreter=clean_environment(tmp_path / "user") / "python")
    [expected] = get_scorer("bertsource", model_type=encoder_dir)(["ann won"], ["ann won the race"])
    assert result.returncode == 0, result.stderr
    assert float(result.stdout) == pytest.approx(expected)
