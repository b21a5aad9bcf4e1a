"""`check`, `score` and `correlate`."""

import json
import subprocess
import sys
from html.parser import HTMLParser
from pathlib import Path

import pytest
from conftest import judged

from hf_factsum import FactChecker, read_dataset
from hf_factsum.cli.main import main
from hf_factsum.scorers import calibration

HOSTILE = "</div><script>alert(1)</script> \x1b[31m [bold] {{ 7*7 }}"
ROWS = [
    {
        "id": "007",
        "document": "Ann won the race. Bo lost.",
        "summary": "Ann won.",
        "reference": "Ann won.",
        "label": 1,
    },
    {"id": "<b>", "document": f"Bo lost. {HOSTILE}", "summary": f"=Zed won 9 {HOSTILE}", "reference": "x", "label": 0},
    {"id": "009", "document": "Cid left the city.", "summary": None, "reference": "Cid left.", "label": 0},
    {"id": "010", "document": "Dee saw a prize.", "summary": "Dee saw it.", "reference": "Dee saw.", "label": 1},
]


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    scores = {"Ann won.": 0.9, "Dee saw it.": 0.4}
    monkeypatch.setattr(
        FactChecker, "_entailment", lambda *_: lambda pairs: [judged(scores.get(c, 0.1)) for _, c in pairs]
    )
    monkeypatch.setattr(calibration, "WEIGHTS", {})  # the one model's own probability
    monkeypatch.chdir(tmp_path)
    Path("in.jsonl").write_text("\n".join(map(json.dumps, ROWS)))
    return lambda line: (main(line.split()), *capsys.readouterr())


def test_check_in_the_terminal(command):
    status, output, _ = command("check in.jsonl --fast")
    assert status == 0
    for part in ("007: supported (0.90)", "not in the source: Zed, 9", "[bold]", "no words", "1 of 4 summaries"):
        assert part in output
    assert "\x1b" not in output
    assert [command(f"check in.jsonl --fast --fail-under {share}")[0] for share in (0.25, 0.26, 25)] == [0, 1, 2]


def test_check_two_text_files_as_json(command):
    Path("a.txt").write_text("Bo lost.\r\nAnn won the race.", encoding="utf-8-sig")
    Path("b.txt").write_text("Ann won.")
    [sentence] = json.loads(command("check --source a.txt --summary b.txt --fast --json")[1])["rows"][0]["sentences"]
    assert (sentence["text"], sentence["supported"], sentence["evidence"]) == ("Ann won.", True, [[9, 26]])


def test_text_stays_text_in_the_page_and_in_a_spreadsheet(command):
    assert command("check in.jsonl --fast --html page.html -o out.csv")[0] == 0
    tags, texts, parser = [], [], HTMLParser()
    parser.handle_starttag, parser.handle_data = lambda tag, _: tags.append(tag), texts.append
    parser.feed(Path("page.html").read_text(encoding="utf-8"))
    assert (tags.count("script"), tags.count("b"), tags.count("article")) == (1, 0, 4)
    assert all(row["document"] in "".join(texts) for row in ROWS)
    rows = read_dataset("out.csv")
    assert rows.column_names == [*ROWS[0], "factsum", "supported", "sentences"]
    assert (rows[0]["id"], rows[1]["summary"][:5]) == ("007", "=Zed ")
    assert ",'=Zed" in Path("out.csv").read_text(encoding="utf-8")


def test_a_fitted_threshold_is_used_again(command):
    assert "2 of 4" in command("check in.jsonl --fast --fit mine.json")[1]
    assert json.loads(Path("mine.json").read_text())["threshold"] == pytest.approx(0.25)
    assert "2 of 4" in command("check in.jsonl --checker mine.json")[1]


@pytest.mark.parametrize("name", ["out.jsonl", "out.json.gz", "out.parquet"])
def test_score_keeps_the_rows_and_prints_means(command, name):
    _, output, _ = command(
        f"score in.jsonl --metric rouge_raw factsum --set tokens=words --set factsum.fast=true --json -o {name}"
    )
    rows = read_dataset(name)
    assert rows.select_columns(list(ROWS[0])).to_list() == ROWS
    assert rows["rouge1"][:] == pytest.approx([1, 0, 0, 0.8])
    assert (json.loads(output)["rouge1"], json.loads(output)["supported"]) == pytest.approx((0.45, 0.25))


def test_correlate_with_a_layer_search(command, encoder_dir):
    status, output, errors = command(f"correlate in.jsonl --metric rouge1 --layers {encoder_dir} --plot p.png --json")
    assert status == 0, errors
    result = json.loads(output)
    assert result["metrics"]["rouge1"]["auc"]["value"] == 1
    assert len(result["layers"][encoder_dir]) == 4
    assert Path("p.png").read_bytes().startswith(b"\x89PNG")
    assert "Balanced accuracy" in command("correlate in.jsonl --metric rouge_raw")[1]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("check in.jsonl -o ./in.jsonl", "would replace an input"),
        ("check in.jsonl -o out.xyz", "cannot write"),
        ("check --source in.jsonl", "both --source and --summary"),
        ("check in.jsonl --lang Czech", "ISO 639"),
        ("score sample:en --metric rouge_raw", "no reference column"),
        ("score in.jsonl --metric rouge_row", "Did you mean 'rouge_raw'"),
        ("score in.jsonl --metric rouge_raw --set mesure=recall", "Did you mean 'measure'"),
        ("correlate in.jsonl --metric rouge1 --label-column id", "Row 1: `id` is '<b>'"),
        ("correlate in.jsonl", "--metric"),
    ],
)
def test_mistakes(command, line, message):
    status, output, errors = command(line)
    assert (status, output) == (2, "")
    assert message in errors


def test_rouge_needs_no_torch(command):
    code = "from hf_factsum.cli.main import main; import sys; main('score in.jsonl --metric rouge_raw'.split())"
    subprocess.run([sys.executable, "-c", f"{code}; assert 'torch' not in sys.modules"], check=True)


def test_a_scorer_from_a_file(command):
    Path("mine.py").write_text("MOST = 9\ndef size(texts, *_):\n    return [len(text) > MOST for text in texts]")
    assert command("score in.jsonl --metric mine.py:size")[1] == "size  0.5000\n"
    assert "Did you mean 'size'" in command("score in.jsonl --metric mine.py:sise")[2]
    assert "other.py: no such file" in command("score in.jsonl --metric other.py:size")[2]
