"""Two processes on the CPU against one."""

import json
import pickle
import subprocess
import sys

import distributed
import pytest
import torch
from conftest import ROOT
from safetensors.torch import load_file

from hf_factsum import read_dataset


def test_two_processes_give_what_one_does(request, tmp_path, data, model_dir, encoder_dir, nli_dir):
    for name in ("ranked", "corrupted", "articles", "claims"):
        request.getfixturevalue(name).save_to_disk(tmp_path / name)
    data.to_json(tmp_path / "rows.jsonl")
    launch = ["--nproc_per_node=2", "--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    given = tmp_path, model_dir, encoder_dir, nli_dir
    command = [sys.executable, "-m", "torch.distributed.run", *launch, ROOT / "tests/distributed.py", *given]
    result = subprocess.run(command, capture_output=True, text=True, timeout=600)
    assert result.returncode == 0, result.stderr.partition("Sending process")[0][-3000:]
    first, second = (pickle.loads((tmp_path / f"rank-{rank}.pickle").read_bytes()) for rank in (0, 1))

    rows, scored = distributed.steps(*given)
    assert first["steps"][0] == second["steps"][0] == rows
    assert (first["steps"][1], second["steps"][1], scored) == (7, 5, 12)

    for case, (weights, metrics) in distributed.trainers(*given).items():
        for found in (rank[kind][case] for rank in (first, second) for kind in ("trainers", "sharded")):
            torch.testing.assert_close(
                found[0], weights, atol=5e-6, rtol=1e-5, msg=lambda text, c=case: f"{c}: {text}"
            )
            assert found[1] == pytest.approx(metrics, abs=1e-3), case

    distributed.commands(*given, "one")
    for runs in ([tmp_path / "one", tmp_path / name] for name in ("ddp", "fsdp")):
        torch.testing.assert_close(*(load_file(run / "model.safetensors") for run in runs), atol=5e-6, rtol=1e-5)
        scores = [read_dataset(run / "scores.jsonl")["bertsource"][:] for run in runs]
        assert scores[0] == pytest.approx(scores[1], abs=1e-6)
        assert json.loads((runs[1] / "_run/run.json").read_text())["processes"] == 2
    assert result.stdout.count("Unsupported summaries, %") == 2

    assert first["mishaps"] == (f"In process 1: {second['mishaps'][0]}", 20)
