"""Behaviour of real checkpoints. Set ARTICLES to a data file to decode its articles instead of the sample's."""

import os

import evaluate
import pytest
import torch
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

from hf_factsum import FactChecker, Summarizer, generate, get_scorer, read_dataset
from hf_factsum.cli.main import main

pytestmark = pytest.mark.checkpoint
T5 = "google/flan-t5-small"


@pytest.mark.parametrize("name", [T5, pytest.param("facebook/bart-large-cnn", marks=pytest.mark.slow)])
def test_generate_gives_the_same_tokens(name, peer):
    model, tokenizer = AutoModelForSeq2SeqLM.from_pretrained(name), AutoTokenizer.from_pretrained(name)
    articles = read_dataset(os.environ.get("ARTICLES", "sample:en"))["document"][:3]
    inputs = tokenizer(
        ["summarize: " * (name == T5) + text for text in articles], truncation=True, max_length=1024, padding=True
    )
    tensors = {key: torch.tensor(value) for key, value in inputs.items()}
    assert not tensors["attention_mask"].all()
    length = {"max_length": 60} if name == T5 else {}

    options = {"num_beams": 4, "num_return_sequences": 4, **length}
    assert generate(model, **tensors, **options).tolist() == model.generate(**tensors, **options).tolist()
    diverse = [options | {"num_beam_groups": groups, "diversity_penalty": 1.0} for groups in (4, 2)]
    expected = peer("real_generate", [{"name": name, "inputs": dict(inputs), "options": each} for each in diverse])
    assert [generate(model, **tensors, **each).tolist() for each in diverse] == expected


ENGLISH = {
    "filler": "Officials said the weather stayed mild and the roads were quiet. Mayor Tom Reed was on holiday. ",
    "fact": "Councillor Anna Marsh approved 40 new flats in Marlow on Monday.",
    "paraphrase": "Forty new flats in Marlow got the go-ahead from Anna Marsh.",
    "changes": [
        ("Anna Marsh", "Eva Stone"),
        ("Anna Marsh", "Tom Reed"),
        ("40", "90"),
        ("approved", "did not approve"),
    ],
}
CZECH = {
    "filler": "Počasí bylo podle úřadů mírné a silnice zůstaly klidné. Starosta Tomáš Rada byl na dovolené. ",
    "fact": "Radní Pavel Malý v pondělí schválil stavbu 40 nových bytů v Lipnici.",
    "paraphrase": "Stavbu čtyřiceti nových bytů v Lipnici odsouhlasil Pavel Malý.",
    "changes": [("Pavel Malý", "Ivan Kos"), ("Pavel Malý", "Tomáš Rada"), ("40", "90"), ("schválil", "neschválil")],
}


@pytest.mark.parametrize("fast", [False, True])
@pytest.mark.parametrize("case", [ENGLISH, CZECH])
def test_the_checker_cannot_be_gamed_anywhere_in_a_long_source(case, fast):
    checker, fact = FactChecker(fast=fast), case["fact"]
    false = [fact.replace(*change) for change in case["changes"]]
    summaries = [fact, case["paraphrase"], *false, f"{fact} {false[2]} {case['paraphrase']}"]
    for before in (0, 300, 600):
        source = case["filler"] * before + fact + " " + case["filler"] * (600 - before)
        assert checker.score(summaries, [source] * 7)["supported"] == [1, 1, 0, 0, 0, 0, 0]


def test_the_guard_gives_supported_summaries_in_both_languages():
    texts = [*read_dataset("sample:en")["document"][:4], read_dataset("sample:cs")[0]["document"]]
    results = Summarizer(T5, checker={"fast": True}, num_candidates=8, max_new_tokens=40)(texts)
    assert "supported" in [each.outcome for each in results]
    assert (results[-1].outcome, "lacks letters" in results[-1].note) == ("fallback", True)
    assert FactChecker(fast=True).score([each.text for each in results], texts)["supported"] == [1] * 5


@pytest.mark.slow
def test_bertsource_equals_bert_score(peer):
    rows = read_dataset("sample:cs")[:4]
    options = {"model_type": "FacebookAI/xlm-roberta-large", "num_layers": 20}
    [(precision, _, _)] = peer(
        "bert_score", [{"summaries": rows["summary"], "references": rows["document"], **options}]
    )
    assert get_scorer("bertsource", dtype="float32")(rows["summary"], rows["document"]) == pytest.approx(
        precision, abs=1e-4
    )


def test_rouge_cs_prefers_a_paraphrase_to_a_corruption():
    summaries = ["Vozidlo narazilo do stromu a šofér zahynul.", "Auto nenarazilo do stromu a řidič přežil."]
    scores = evaluate.load("rouge_cs").compute(
        predictions=summaries, references=["Auto narazilo do stromu a řidič zemřel."] * 2, use_aggregator=False
    )
    assert scores["rouge_cs1"][0] > scores["rouge_cs1"][1]


def test_a_saved_flan_t5_is_the_model_that_was_trained(tmp_path):
    """Its head is not tied to its embeddings, although its class ties them by default."""
    settings = ["data.max_rows=4", "data.held_back=2", "finetune.learning_rate=0", "format.max_target_tokens=12"]
    assert (
        main(
            [
                "run",
                "finetune",
                "--data",
                "sample:en",
                "--output-dir",
                str(tmp_path),
                *(f"--set={each}" for each in settings),
            ]
        )
        == 0
    )
    inputs = {"input_ids": torch.tensor([[100, 200, 1]]), "decoder_input_ids": torch.tensor([[0, 100]])}
    logits = [AutoModelForSeq2SeqLM.from_pretrained(name)(**inputs).logits for name in (tmp_path, T5)]
    torch.testing.assert_close(*logits)
