"""Runs the manual's snippets as they are written. Folders of tiny models stand under the public models' names."""

import json
import re
import shlex
import zipfile
from pathlib import Path

import pytest
import torch
import transformers
from conftest import ROOT, encoder_config, text_model, word_tokenizer

from hf_factsum import Summarizer, read_dataset
from hf_factsum.cli.main import main
from hf_factsum.cli.parser import build_parser
from hf_factsum.data.writing import write_dataset
from hf_factsum.scorers import calibration, registry

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"```(python|bash|yaml)\n(.*?)```", re.DOTALL)
# These are only parsed here. test_hub.py and test_processes.py run them.
ELSEWHERE = re.compile(r"push.to.hub|hf-factsum publish")


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    torch.manual_seed(0)
    root, writer = tmp_path_factory.mktemp("models"), text_model("bart", max_position_embeddings=512)
    writer.final_logits_bias[0, :4] = torch.tensor([-20, -20, 2, -20])
    writer.generation_config.begin_suppress_tokens = [2]  # never an empty summary
    judge = transformers.RobertaForSequenceClassification(encoder_config(id2label={0: "neutral", 1: "entailment"}))
    judge.classifier.out_proj.bias.data[1] = 20
    checkers = [value for name, value in vars(calibration).items() if name.endswith("_MODEL")]
    encoders = [
        "FacebookAI/xlm-roberta-base",
        "FacebookAI/xlm-roberta-large",
        "google-bert/bert-base-multilingual-cased",
    ]
    for model, names in (
        (writer, ["google/flan-t5-small", "google/flan-t5-base", "facebook/bart-large-cnn", "rewriter", "my-model"]),
        (judge, checkers),
        (transformers.RobertaModel(encoder_config(num_hidden_layers=20)), encoders),
    ):
        for name in names:
            model.save_pretrained(root / name)
            word_tokenizer().save_pretrained(root / name)
    return root


@pytest.fixture
def names(models, tmp_path, monkeypatch):
    """What the snippets take as given, in Python and in the working folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(registry, "_registered", {})
    for folder in models.iterdir():
        if folder.name != "my-model":
            Path(folder.name).symlink_to(folder)
    Path("runs").mkdir()
    Path("runs/brio-faithful").symlink_to(models / "my-model")
    data = read_dataset("sample:en").take(10)
    sources, summaries = data["document"][:], data["summary"][:]
    for name in ("articles.jsonl", "articles.csv", "test.jsonl"):
        write_dataset(data, Path(name))
    labelled = data.add_column("reference", sources).add_column("label", [0, 1] * 5)
    for name in ("summaries.csv", "summaries.xlsx", "outputs.jsonl", "labelled.csv", "labelled.jsonl"):
        write_dataset(labelled, Path(name))
    Path("article.txt").write_text(sources[0])
    Path("summary.txt").write_text(summaries[0])
    model = transformers.AutoModelForSeq2SeqLM.from_pretrained("google/flan-t5-small")
    texts = {"source": sources[0], "text": sources[0], "summary": summaries[0], "summaries": summaries}
    texts |= dict.fromkeys(("sources", "references", "eval_documents"), sources)
    inputs = word_tokenizer()(sources[:1], return_tensors="pt")
    return texts | {"data": data, "model": model, "tokenizer": word_tokenizer(), "inputs": inputs}


def command(line):
    words = shlex.split(line, comments=True)
    start = next((place for place, word in enumerate(words) if word in ("hf-factsum", "hf_factsum")), None)
    if start is None or "RECIPE" in words:
        return
    arguments = words[start + 1 :]
    build_parser().parse_args(arguments)
    if "doccano-export.zip" in arguments:
        rows = [
            json.dumps(row | {"label": ["Perfect" if n % 3 else "Incorrect"]})
            for n, row in enumerate(read_dataset("pairs.jsonl"))
        ]
        with zipfile.ZipFile("doccano-export.zip", "w") as archive:
            archive.writestr("ann.jsonl", "\n".join(rows))
    if not (start or ELSEWHERE.search(line)):
        assert main(arguments) == 0, line


@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(page.read_text())], ids=lambda page: page.name
)
def test_the_snippets_run(page, names):
    for kind, code in BLOCK.findall(page.read_text()):
        if kind == "bash":
            for line in code.splitlines():
                command(line)
        elif kind == "yaml":
            Path("recipe.yaml").write_text(code)
            command("hf-factsum run recipe.yaml")
            assert Summarizer("runs/recipe", guard=False)(names["text"]).outcome == "unchecked"
        elif ELSEWHERE.search(re.sub("#.*", "", code)):
            compile(code, page, "exec")
        else:
            exec(code, names)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings], file
