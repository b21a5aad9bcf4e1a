"""The same results on a GPU. These need no download."""

import copy

import pytest
import tiny
import torch
from conftest import text_model
from test_generate import DIVERSE, PLAIN, build
from test_likelihood import assert_same, labels_for

from hf_factsum import BrioTrainer, BrioTrainingArguments, FactChecker, generate, get_scorer

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")


@pytest.mark.parametrize("family", [*tiny.FAMILIES, "m2m_100"])
def test_searches_and_likelihoods(family):
    model = build(family)
    on_gpu, inputs = copy.deepcopy(model).cuda(), tiny.batch(model)
    sampling = {"do_sample": True, "num_return_sequences": 3, "seeds": range(5)}
    for options in (*PLAIN[:8], *DIVERSE[:5], *DIVERSE[6:11], sampling):
        options = {"max_length": 14} | options
        assert generate(on_gpu, **inputs, **options).tolist() == generate(model, **inputs, **options).tolist()
    assert_same(on_gpu.train(), *(tensor.cuda() for tensor in labels_for(0)))


@pytest.mark.parametrize("family", ["bart", "t5"])
@pytest.mark.parametrize("precision", ["bf16", "fp16"])
def test_mixed_precision_from_raw_rows(family, precision, tokenizer, data, tmp_path):
    options = {"rank_by": "rouge", "max_target_tokens": 12, "eval_scorers": ["rouge"], precision: True}
    args = BrioTrainingArguments(str(tmp_path), num_train_epochs=10, learning_rate=1e-2, **options)
    trainer = BrioTrainer(text_model(family), args, train_dataset=data, eval_dataset=data, processing_class=tokenizer)
    before = trainer.evaluate()["eval_loss"]
    trainer.train()
    assert trainer.evaluate()["eval_loss"] < before


def test_scorers(encoder_dir, nli_dir, data, monkeypatch):
    monkeypatch.delenv("HF_FACTSUM_FP32")
    texts = data["summary"][:], data["document"][:]
    for build_scorer in (
        lambda **options: get_scorer("bertsource", model_type=encoder_dir, **options),
        lambda **options: FactChecker(model=nli_dir, **options),
    ):
        expected = build_scorer(device="cpu", dtype="float32")(*texts)
        assert build_scorer(dtype="float32")(*texts) == pytest.approx(expected, abs=1e-4)
        assert build_scorer()(*texts) == pytest.approx(expected, abs=0.1)
