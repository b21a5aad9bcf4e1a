"""Runs that are killed, repeated or changed."""

import json
import os
import resource
import subprocess
import sys
from collections import Counter
from random import Random

import pytest
import torch
from conftest import ROOT, random_text
from datasets import Dataset
from safetensors.torch import load_file

from hf_factsum import BrioTrainer, BrioTrainingArguments, InputError, label_sentences
from hf_factsum.cli.main import main
from hf_factsum.data import tables


@pytest.fixture
def command(tmp_path, model_dir, nli_dir):
    random = Random(0)
    rows = [{"document": random_text(random, 8, 25), "summary": random_text(random, 2, 9)} for _ in range(40)]
    Dataset.from_list(rows).to_json(tmp_path / "rows.jsonl")

    def command(name, *settings, recipe="quickstart"):
        usual = [f"checker.model={nli_dir}", "format.max_target_tokens=12", "data.held_back=8"]
        flags = ["--data", str(tmp_path / "rows.jsonl"), "--model", model_dir, "--output-dir", str(tmp_path / name)]
        return ["run", recipe, *flags, *(f"--set={each}" for each in (*usual, *settings))]

    return command


def test_after_a_kill_the_same_command_ends_as_an_unbroken_run(tmp_path, command, model_dir, shared_cache):
    noisy = [
        "brio.disable_dropout=false",
        "brio.lora={target_modules: [q_proj], lora_dropout: 0.2}",
        "brio.max_steps=4",
        "candidates.rounds=2",
    ]
    whole, broken = (command(name, f"cache_dir={tmp_path / name}-cache", *noisy) for name in ("whole", "broken"))
    summarize = [
        "summarize",
        str(tmp_path / "rows.jsonl"),
        "--model",
        model_dir,
        "--no-guard",
        "--set=max_new_tokens=5",
        "-o",
    ]
    kills = [("generate", 4), ("step", 3), ("rank", 2), ("save", 3), ("report", 1), (None, 0)]
    attempts = [(whole, None, 0), *((broken, *kill) for kill in kills)]
    attempts += [([*summarize, str(tmp_path / f"{name}.jsonl")], "summarize", at) for name, at in ("a0", "b4", "b0")]
    attempts = [(each, fatal, int(at)) for each, fatal, at in attempts]
    environment = os.environ | {"OMP_NUM_THREADS": "1", "TOKENIZERS_PARALLELISM": "false"}
    subprocess.run(
        [sys.executable, ROOT / "tests/killed.py", tmp_path / "log", json.dumps(attempts)], check=True, env=environment
    )
    statuses, calls = zip(*json.loads((tmp_path / "log").read_text()), strict=True)
    assert statuses == (0, -9, -9, -9, -9, -9, 0, 0, -9, 0)

    # Only the work that a kill interrupted is done twice. The torn checkpoint costs its step too.
    redone = sum(map(Counter, calls[1:7]), Counter()) - Counter(calls[0])
    assert redone == {"generate": 1, "rank": 1, "step": 2, "save": 1, "report": 1}
    torch.testing.assert_close(
        *(load_file(tmp_path / name / "model.safetensors") for name in ("whole", "broken")), atol=0, rtol=0
    )
    assert len({(tmp_path / name / "_run/summaries.jsonl").read_text() for name in ("whole", "broken")}) == 1
    assert not [*(tmp_path / "broken/_run").glob("training-*"), *shared_cache.glob("unfinished/*")]

    assert [each.count("summarize") for each in calls[7:]] == [5, 4, 2]
    assert (tmp_path / "a.jsonl").read_text() == (tmp_path / "b.jsonl").read_text()


def test_a_folder_that_holds_another_run_is_replaced_only_when_asked(tmp_path, command, capsys, model, model_dir):
    def run(*settings, flags=()):
        capsys.readouterr()
        return main([*command("out", *settings), *flags]), *capsys.readouterr()

    first, weights = run(), tmp_path / "out/model.safetensors"
    written, record = weights.stat().st_mtime_ns, json.loads((tmp_path / "out/_run/run.json").read_text())
    assert (record["seed"], record["versions"]["torch"]) == (0, torch.__version__)
    assert run()[:2] == first[:2] and weights.stat().st_mtime_ns == written
    assert "holds another run" in run("brio.margin=0.2")[2]
    assert run(flags=["--overwrite"])[:2] == first[:2] and weights.stat().st_mtime_ns > written

    rows = (tmp_path / "rows.jsonl").read_text()
    (tmp_path / "rows.jsonl").write_text(rows.replace("ann", "eve", 1))
    assert "holds another run" in run()[2]
    (tmp_path / "rows.jsonl").write_text(rows)
    assert run()[0] == 0
    (tmp_path / "out/generation_config.json").write_text("{}")
    assert "has changed since this run saved it" in run()[2]
    model.final_logits_bias[0, 9] += 3
    model.save_pretrained(model_dir)
    assert "holds another run" in run()[2]
    assert run(flags=["--overwrite"])[0] == 0
    assert load_file(weights)["final_logits_bias"][0, 9] == model.final_logits_bias[0, 9]


def test_recipes_that_differ_in_ranking_share_their_candidates(command, monkeypatch):
    assert main(command("one")) == 0
    from hf_factsum.training import decoding

    generate, steered = decoding.generate_texts, []
    monkeypatch.setattr(
        decoding, "generate_texts", lambda *args: steered.append("logits_processor" in args[3]) or generate(*args)
    )
    assert main(command("two", "rank.by=rouge")) == 0 and steered and not any(steered)
    assert main(command("three", "candidates.generation.length_penalty=0.5")) == 0 and any(steered)


@pytest.mark.parametrize(("limit", "settings"), [(300, []), (20_000, []), (20_000, ["brio.save_strategy=no"])])
def test_a_full_disk_leaves_nothing_that_passes_for_whole(tmp_path, command, capsys, limit, settings):
    assert main(command("whole", *settings, f"cache_dir={tmp_path / 'other'}")) == 0
    capsys.readouterr()
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (limit, usual[1]))
    try:
        status = main(command("out", *settings))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
    assert status == 2 and "no room to write" in capsys.readouterr().err
    assert not (tmp_path / "out/config.json").exists()
    assert main(command("out", *settings)) == 0
    assert len({(tmp_path / name / "model.safetensors").read_bytes() for name in ("whole", "out")}) == 1


def test_a_trainer_passes_over_a_torn_checkpoint(tmp_path, model_dir, ranked):
    def trainer():
        args = BrioTrainingArguments(str(tmp_path), use_cpu=True, max_steps=4, save_steps=2, disable_tqdm=True)
        return BrioTrainer(model_dir, args, train_dataset=ranked)

    with pytest.raises(InputError, match="no whole checkpoint"):
        trainer().train(resume_from_checkpoint=True)
    (unbroken := trainer()).train()
    for name in ("trainer_state.json", "model.safetensors"):
        (tmp_path / "checkpoint-4" / name).write_text("{")
    (resumed := trainer()).train(resume_from_checkpoint=True)
    torch.testing.assert_close(resumed.model.state_dict(), unbroken.model.state_dict())


def test_results_too_large_for_memory_are_the_same_from_disk(articles, monkeypatch):
    shuffled = articles.shuffle(0)
    expected = label_sentences(shuffled).to_list()
    monkeypatch.setattr(tables, "_KEPT_IN_MEMORY", 0)
    assert label_sentences(shuffled).to_list() == expected
