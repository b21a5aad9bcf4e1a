import json
import math
import os
import subprocess
import venv
from pathlib import Path
from random import Random

import datasets
import pytest
import tiny
import torch
import transformers
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors

from hf_factsum import ExtractiveTrainer, ExtractiveTrainingArguments
from hf_factsum.scorers.entailment import Judgement

ROOT = Path(__file__).parent.parent
WORDS = "ann bo cid dee eve won lost met saw left the a race match prize city in on not today and then . summarize :"
# Exact comparisons must not depend on the processor. test_precision.py runs the same paths in bf16.
os.environ.setdefault("HF_FACTSUM_FP32", "1")


@pytest.fixture(autouse=True)
def _threads(request):
    """Tiny models run faster on one thread."""
    threads = torch.get_num_threads()
    torch.set_num_threads(threads if request.node.get_closest_marker("checkpoint") else 1)
    yield
    torch.set_num_threads(threads)


@pytest.fixture(scope="session")
def peer():
    """Calls a function of peer.py with transformers 4.56.2, once for each request."""
    python = ROOT / ".peers/transformers-4/bin/python"
    assert python.exists(), "Run `make peers` first."

    def call(function, requests):
        command = [python, ROOT / "tests/peer.py", function]
        result = subprocess.run(
            command, input=json.dumps(requests), capture_output=True, text=True, env=os.environ | {"PYTHONPATH": ""}
        )
        assert result.returncode == 0, result.stderr
        return json.loads(result.stdout.splitlines()[-1])

    return call


def word_tokenizer():
    vocabulary = {word: index for index, word in enumerate(["<s>", "<pad>", "</s>", "<unk>", *WORDS.split()])}
    core = Tokenizer(models.WordLevel(vocabulary, unk_token="<unk>"))
    core.normalizer = normalizers.Lowercase()
    core.pre_tokenizer = pre_tokenizers.Whitespace()
    core.post_processor = processors.TemplateProcessing(
        single="<s> $A </s>", pair="<s> $A </s> $B </s>", special_tokens=[("<s>", 0), ("</s>", 2)]
    )
    special = {"bos_token": "<s>", "cls_token": "<s>", "eos_token": "</s>", "sep_token": "</s>"}
    return transformers.PreTrainedTokenizerFast(tokenizer_object=core, pad_token="<pad>", unk_token="<unk>", **special)


@pytest.fixture
def tokenizer():
    return word_tokenizer()


def text_model(family="bart", **changes):
    """A tiny summarizer for `word_tokenizer`."""
    ids = {"vocab_size": len(word_tokenizer()), "pad_token_id": 1, "eos_token_id": 2}
    return tiny.model(family, **ids | changes)


@pytest.fixture
def model():
    model = text_model()
    model.final_logits_bias[0, :4] = torch.tensor([-20, -20, -1, -20])  # writes words, and sometimes ends
    return model


def _saved(folder, model):
    model.save_pretrained(folder)
    word_tokenizer().save_pretrained(folder)
    config = folder / "tokenizer_config.json"  # under the name that the peer knows too
    config.write_text(config.read_text().replace("TokenizersBackend", "PreTrainedTokenizerFast"))
    return str(folder)


@pytest.fixture
def model_dir(tmp_path_factory, model):
    return _saved(tmp_path_factory.mktemp("summarizer"), model)


def encoder_config(**changes):
    sizes = {"hidden_size": 16, "intermediate_size": 24, "num_hidden_layers": 3, "num_attention_heads": 2}
    return transformers.RobertaConfig(
        vocab_size=len(word_tokenizer()), max_position_embeddings=34, initializer_range=0.5, **sizes | changes
    )


@pytest.fixture(scope="session")
def encoder_dir(tmp_path_factory):
    torch.manual_seed(0)
    return _saved(tmp_path_factory.mktemp("encoder"), transformers.RobertaModel(encoder_config()))


@pytest.fixture(scope="session")
def nli_dir(tmp_path_factory):
    torch.manual_seed(1)
    config = encoder_config(id2label={0: "not_entailment", 1: "ENTAILMENT"})
    return _saved(tmp_path_factory.mktemp("nli"), transformers.RobertaForSequenceClassification(config))


def random_text(random, shortest, longest):
    return " ".join(random.choices(WORDS.split()[:22], k=random.randint(shortest, longest))) + " ."


@pytest.fixture
def data():
    """Twelve rows of unequal lengths."""
    random = Random(0)
    return datasets.Dataset.from_list(
        [
            {"id": f"{row:03}", "document": random_text(random, 8, 25), "summary": random_text(random, 2, 9)}
            for row in range(12)
        ]
    )


@pytest.fixture
def ranked(data):
    """With one to five candidates a row, which share prefixes."""
    random = Random(1)

    def add(row, index):
        texts = list(dict.fromkeys("ann won " + random_text(random, 1, 7) for _ in range(1 + (index + 2) % 5)))
        return {"candidates": texts, "candidate_ranks": random.sample(range(len(texts)), len(texts))}

    return datasets.Dataset.from_list([row | add(row, index) for index, row in enumerate(data)])


@pytest.fixture
def articles():
    """Rows of 7 to 12 sentences. The reference says again the three that start with Ann."""
    random, rows, vocabulary = Random(2), [], [word for word in WORDS.split()[1:22] if word != "a"]
    for row in range(20):
        sentences = [" ".join(random.choices(vocabulary, k=random.randint(3, 7))) for _ in range(7 + row % 6)]
        keys = sorted(random.sample(range(len(sentences)), 3))
        sentences = [f"{'ann ' * (place in keys)}{text}.".capitalize() for place, text in enumerate(sentences)]
        summary = "\n".join(sentences[place] for place in keys)
        rows.append({"id": f"{row:03}", "document": " ".join(sentences), "summary": summary})
    return datasets.Dataset.from_list(rows)


@pytest.fixture
def extractor_dir(tmp_path_factory, encoder_dir, articles):
    folder = str(tmp_path_factory.mktemp("extractor"))
    args = ExtractiveTrainingArguments(folder, use_cpu=True, max_steps=1, save_strategy="no", disable_tqdm=True)
    trainer = ExtractiveTrainer(encoder_dir, args, train_dataset=articles)
    trainer.train()
    trainer.save_model()
    return folder


def judged(probability):
    """What a stand-in entailment model answers."""
    return Judgement(math.log(probability / (1 - probability)), 0.0)


@pytest.fixture
def corrupted(data):
    """Every other row has its first word replaced. Arcs join each word to the next."""

    def add(row, index):
        old, *rest = row["summary"].split()
        new = "prize" if old != "prize" else "race"
        words = [old if index % 2 else new, *rest][:-1]
        starts = [len(" ".join([*words[:n], ""])) for n in range(len(words))]
        spans = [[start, start + len(word)] for start, word in zip(starts, words, strict=True)]
        arcs = [
            {"dependent": spans[n], "head": spans[n + 1], "relation": "next", "factual": bool(n or index % 2)}
            for n in range(len(words) - 1)
        ]
        if index % 2:
            return {"counterfactual": None, "edits": [], "arcs": arcs}
        edit = {"kind": "entity", "start": 0, "end": len(old), "old": old, "new": new}
        edit |= {"new_start": 0, "new_end": len(new)}
        return {"counterfactual": " ".join([new, *rest]), "edits": [edit], "arcs": arcs}

    return datasets.Dataset.from_list([row | add(row, index) for index, row in enumerate(data)])


@pytest.fixture
def claims(corrupted):
    return datasets.Dataset.from_list(
        [
            {"document": row["document"], "summary": row["counterfactual"] or row["summary"]}
            | {"label": int(not row["edits"]), "arcs": row["arcs"]}
            for row in corrupted
        ]
    )


@pytest.fixture(autouse=True)
def shared_cache(tmp_path_factory, monkeypatch):
    """Each test has its own, in the processes that it starts too."""
    folder = tmp_path_factory.mktemp("assets")
    monkeypatch.setattr("huggingface_hub.constants.HF_ASSETS_CACHE", str(folder))
    monkeypatch.setenv("HF_ASSETS_CACHE", str(folder))
    return folder / "hf_factsum"


def clean_environment(folder):
    """A new virtual environment that borrows the libraries, and has no hf_factsum. Gives its `bin`."""
    venv.create(folder, symlinks=True)
    [site], libraries = folder.glob("lib/*/site-packages"), folder / "libraries"
    libraries.mkdir()
    for entry in Path(pytest.__file__).parent.parent.iterdir():
        if "hf_factsum" not in entry.name:
            (libraries / entry.name).symlink_to(entry)
    (site / "borrowed.pth").write_text(f"{libraries}\n")
    (folder / "bin/pip").write_text('#!/bin/sh\nexec python -m pip "$@"\n')
    (folder / "bin/pip").chmod(0o755)
    return folder / "bin"
