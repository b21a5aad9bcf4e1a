"""Where the processor has bf16, it is the default. Here any processor is told so."""

import json

import pytest
import torch
from test_recipes import run  # noqa: F401

from hf_factsum import FactChecker, Summarizer, get_scorer
from hf_factsum.hardware import fast_bf16


@pytest.fixture(autouse=True)
def _has_bf16(monkeypatch):
    if not torch.backends.mkldnn.is_available():
        pytest.skip("needs torch with oneDNN")
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: True)
    monkeypatch.delenv("HF_FACTSUM_FP32")


@pytest.mark.parametrize(
    ("native", "setting", "expected"), [(True, "", True), (True, "0", True), (True, "1", False), (False, "", False)]
)
def test_the_hardware_and_the_environment_choose(native, setting, expected, monkeypatch):
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: native)
    monkeypatch.setenv("HF_FACTSUM_FP32", setting)
    assert fast_bf16(torch.device("cpu")) == expected


def test_scores_are_close_to_those_of_fp32(encoder_dir, nli_dir, data):
    texts = data["summary"][:], data["document"][:]
    for build in (
        lambda **options: get_scorer("bertsource", model_type=encoder_dir, device="cpu", **options),
        lambda **options: FactChecker(model=nli_dir, device="cpu", **options),
    ):
        found, exact = build()(*texts), build(dtype="float32")(*texts)
        assert found != exact and found == pytest.approx(exact, abs=0.1)


@pytest.mark.parametrize(("weights", "used"), [(torch.float32, torch.bfloat16), (torch.float16, torch.float16)])
def test_summaries_are_mostly_the_same(weights, used, model, tokenizer, data, monkeypatch):
    summarizer, seen = Summarizer(model.to(weights), tokenizer, guard=False, max_new_tokens=4), set()
    model.lm_head.register_forward_hook(lambda _, __, logits: seen.add(logits.dtype))
    found = [each.text for each in summarizer(data["document"][:])]
    assert seen == {used}
    monkeypatch.setenv("HF_FACTSUM_FP32", "1")
    exact = [each.text for each in summarizer(data["document"][:])]
    assert sum(map(str.__eq__, found, exact)) >= 0.75 * len(data)


def test_a_recipe_trains_in_bf16_and_saves_fp32(run, tmp_path, model):  # noqa: F811
    status, _, errors = run("quickstart")
    assert status == 0, errors
    assert json.loads((tmp_path / "out/_run/run.json").read_text())["bf16"]
    saved = type(model).from_pretrained(tmp_path / "out")
    assert saved.dtype == torch.float32 and not torch.equal(saved.lm_head.weight, model.lm_head.weight)
