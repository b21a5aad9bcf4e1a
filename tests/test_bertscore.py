import json
import shutil
from random import Random

import pytest
import torch
from conftest import random_text, text_model, word_tokenizer

from hf_factsum import InputError, get_scorer
from hf_factsum.scorers.bertscore import BertSourceByLayer


@pytest.fixture
def texts():
    random = Random(0)
    summaries, targets = ([random_text(random, 1, 25) for _ in range(12)] for _ in range(2))
    return summaries, [*targets[:-1], targets[0]]


@pytest.fixture
def mbart_dir(tmp_path):
    text_model("mbart").save_pretrained(tmp_path / "mbart")
    word_tokenizer().save_pretrained(tmp_path / "mbart")
    return str(tmp_path / "mbart")


def test_equals_bert_score(peer, encoder_dir, mbart_dir, texts, tmp_path):
    cases = [(encoder_dir, 2, False), (encoder_dir, 3, True), (mbart_dir, 1, False)]
    requests = []
    for number, (folder, layers, idf) in enumerate(cases):
        # The peer cannot work with a tokenizer that states no maximum length.
        config = shutil.copytree(folder, tmp_path / str(number)) / "tokenizer_config.json"
        changes = {"model_max_length": 32, "tokenizer_class": "PreTrainedTokenizerFast"}
        config.write_text(json.dumps(json.loads(config.read_text()) | changes))
        options = {"model_type": str(config.parent), "num_layers": layers, "idf": idf, "nthreads": 0}
        requests.append({"summaries": texts[0], "references": texts[1], **options})
    for (folder, layers, idf), (precision, recall, f1) in zip(cases, peer("bert_score", requests), strict=True):
        options = {"model_type": folder, "num_layers": layers, "idf": idf}
        found = get_scorer("bertscore", **options).score(texts[0], references=texts[1])
        for key, expected in {"bertscore": f1, "bertscore_precision": precision, "bertscore_recall": recall}.items():
            assert found[key] == pytest.approx(expected, abs=1e-5)
        assert get_scorer("bertsource", **options)(*texts) == pytest.approx(precision, abs=1e-5)


def test_the_whole_source_is_read_and_the_batch_ignored(encoder_dir):
    scorer = get_scorer("bertsource", model_type=encoder_dir, num_layers=0)
    padding = "city " * 299
    sources = [padding + "ann won the race", padding + "city " * 4, "ann"]
    scores = scorer(["ann won the race", "ann won the race", ""], sources)
    assert scores[0] > scores[1]
    assert scores[2] == 0
    assert scorer(["ann won the race"], sources[:1]) == pytest.approx(scores[:1], abs=1e-6)


def test_one_pass_gives_every_layer_and_upper_layers_are_not_loaded(encoder_dir, mbart_dir, texts):
    for folder, depth in ((encoder_dir, 3), (mbart_dir, 2)):
        by_layer = BertSourceByLayer(folder).score(*texts)
        assert len(by_layer) == depth + 1
        for layer, found in enumerate(by_layer.values()):
            scorer = get_scorer("bertsource", model_type=folder, num_layers=layer)
            assert found == pytest.approx(scorer(*texts), abs=1e-5)
            [layers] = [
                module for module in scorer._encoder.model.modules() if isinstance(module, torch.nn.ModuleList)
            ]
            assert len(layers) == layer


def test_bf16_leaves_the_sums_in_fp32(encoder_dir, mbart_dir, texts):
    for folder in (encoder_dir, mbart_dir):
        exact, mixed = (get_scorer("bertsource", model_type=folder, dtype=dtype) for dtype in ("float32", "bfloat16"))
        seen = {torch.nn.Linear: set(), torch.nn.LayerNorm: set()}
        for module in mixed._encoder.model.modules():
            if (dtypes := seen.get(type(module))) is not None:
                module.register_forward_hook(lambda _, __, output, dtypes=dtypes: dtypes.add(output.dtype))
        assert mixed(*texts) == pytest.approx(exact(*texts), abs=0.05)
        assert seen == {torch.nn.Linear: {torch.bfloat16}, torch.nn.LayerNorm: {torch.float32}}


def test_rescaling(encoder_dir, texts):
    raw = get_scorer("bertsource", model_type=encoder_dir)(*texts)
    rescaled = get_scorer("bertsource", model_type=encoder_dir, rescale_with_baseline=0.75)(*texts)
    assert rescaled == pytest.approx([4 * score - 3 for score in raw])
    with pytest.raises(InputError, match="Only the default model"):
        get_scorer("bertsource", model_type=encoder_dir, rescale_with_baseline=True)
