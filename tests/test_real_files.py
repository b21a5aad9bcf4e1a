"""Files as people save them, through the commands, and back out again."""

import json
import unicodedata
import zipfile
from pathlib import Path
from random import Random

import openpyxl
import pandas as pd
import pytest
from datasets import Dataset
from tokenizers import Tokenizer, models, pre_tokenizers
from transformers import PreTrainedTokenizerFast

from hf_factsum import FactChecker, InputError, InputFormat, Summarizer, get_scorer, read_dataset
from hf_factsum.cli.main import main
from hf_factsum.data.writing import write_dataset
from hf_factsum.scorers.claims import SourceReader
from hf_factsum.scorers.surface import Surface
from hf_factsum.text.words import plain

TEXTS = ["=1+1", "+420 1", "@me", "#N/A", "NA", "007", " a\r\nb ", "esc \x1b[0m", "_x000D_", "'=kept", "Žluť 😀"]


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    return lambda line: (main(line.split()), *capsys.readouterr())


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return book


def test_a_workbook_reads_as_it_is_shown(tmp_path, caplog):
    rows = [[], ["id", " Text", None, "summary"], [7, "a_x000D_\nb", None, 2024], [], [8.5, "c", "note"], [" "]]
    book = workbook(tmp_path / "a.xlsx", Rows=rows)
    book["Rows"]["A3"].number_format = "000"
    book.save(tmp_path / "a.xlsx")
    assert read_dataset(tmp_path / "a.xlsx").to_list() == [
        {"id": "007", "Text": "a\r\nb", "summary": "2024", "unnamed_1": None},
        {"id": "8.5", "Text": "c", "summary": "", "unnamed_1": "note"},
    ]
    assert "skipped 1 empty rows" in caplog.text


def test_a_sheet_is_never_guessed(command):
    workbook("a.xlsx", Notes=[["Read me"]], May=[["summary", "reference"], ["a b", "a c"]])
    assert "['Notes', 'May']. Name one as the --split." in command("score a.xlsx --metric rouge1")[2]
    assert command("score a.xlsx --metric rouge1 --split May")[1] == "rouge1  0.5000\n"


@pytest.mark.parametrize("name", ["a.csv", "a.tsv.gz", "a.xlsx", "a.parquet", "a.json"])
def test_written_text_comes_back_as_it_was(tmp_path, name):
    texts = [text for text in TEXTS if text != "_x000D_" or name != "a.xlsx"]  # openpyxl reads that one as its escape
    data = Dataset.from_dict({"=id": texts, "summary": texts[::-1]})
    write_dataset(data, tmp_path / name)
    assert read_dataset(tmp_path / name).to_list() == data.to_list()


def test_a_written_workbook_has_no_formula_and_keeps_numbers(tmp_path):
    write_dataset(Dataset.from_list([{"text": t, "score": 0.5, "id": 2**60} for t in TEXTS]), tmp_path / "a.xlsx")
    assert b"<f>" not in zipfile.ZipFile(tmp_path / "a.xlsx").read("xl/worksheets/sheet1.xml")
    row = pd.read_excel(tmp_path / "a.xlsx", dtype=object).iloc[0].to_dict()
    assert row == {"text": "=1+1", "score": 0.5, "id": str(2**60)}


def test_text_that_a_cell_would_cut_is_refused_before_the_work(command):
    Path("a.jsonl").write_text(json.dumps({"document": "x " * 20_000, "summary": "x"}))
    status, _, errors = command("check a.jsonl --model no/such-model -o out.xlsx")
    assert status == 2 and "`document` does not fit the 32,767 characters" in errors and not Path("out.xlsx").exists()


@pytest.mark.parametrize("encoding", ["cp1250", "utf-16"])
def test_czech_excel_with_its_encoding_named(command, encoding):
    Path("a.csv").write_bytes("ID; Summary ;REFERENCE\r\n007;Žena šla;žena spí\r\n".encode(encoding))
    assert "name its --encoding" in command("score a.csv --metric rouge1")[2]
    assert "Unknown --encoding 'czech'" in command("score a.csv --metric rouge1 --encoding czech")[2]
    assert command(f"score a.csv --metric rouge1 --encoding {encoding} -o out.jsonl")[0] == 0
    assert read_dataset("out.jsonl")[0] == {"ID": "007", "Summary": "Žena šla", "REFERENCE": "žena spí", "rouge1": 0.5}


def test_headers_in_another_case_and_errors_that_name_the_file(command):
    Path("a.csv").write_text("ID,Document,Text,Body,Label\n007,Ann won. Bo lost.,x,Cid left.,1\n")
    assert command("summarize a.csv --model first --json")[1].count('"id": "007", "summary": "Ann won.') == 1
    assert command("summarize a.csv --model first --document-column body")[1] == "Cid left.\n"
    Path("b.csv").write_text("article,text,summary\na,b,c\n")
    for line in ("check b.csv", "summarize b.csv", "compare b.csv first"):
        errors = command(line)[2]
        assert "b.csv: Any of the columns ['article', 'text']" in errors and "--document-column" in errors
    assert "--set data.document_column=NAME" in command("run finetune --data b.csv")[2]


def test_no_result_replaces_a_file_of_an_input_folder(command):
    Dataset.from_dict({"document": ["Ann won."]}).save_to_disk("saved")
    assert "would replace an input" in command("summarize saved --model first -o saved/state.json")[2]


def test_control_characters_in_a_message_do_not_reach_the_terminal(command):
    Path("a.csv").write_text("\x1b[2Jbody,summary\na,b\n")
    errors = command("check a.csv --document-column text")[2]
    assert "[2Jbody" in errors and "\x1b" not in errors


def test_the_limit_holds_in_python_too():
    long = "x" * 2_000_001
    for call in (lambda: FactChecker().check(long, "x"), lambda: Summarizer("first")(long)):
        with pytest.raises(InputError, match="over the limit of 2,000,000"):
            call()


def untidy(text, random):
    spaces = "".join(random.choice(" \xa0") if each == " " else each for each in text)
    return unicodedata.normalize("NFD", spaces).replace("\n", "\r\n")


@pytest.mark.parametrize("lang", ["en", "cs"])
def test_accents_spaces_and_line_ends_change_nothing(lang):
    core = Tokenizer(models.BPE({each: n for n, each in enumerate(pre_tokenizers.ByteLevel.alphabet())}, []))
    core.pre_tokenizer = pre_tokenizers.ByteLevel()
    tokenizer, random, rouge = PreTrainedTokenizerFast(tokenizer_object=core), Random(0), get_scorer("rouge_raw")

    def results(source, summary):
        reader = SourceReader(source, lang)
        return (
            [
                reader.pair(claim, spans)
                for claim in reader.claims(summary)
                for spans in (claim.nearest, claim.context)
            ],
            Surface(source).measure(summary),
            rouge.score([summary], references=[source]),
            plain(Summarizer("textrank")(source).text),
            InputFormat(max_source_tokens=99).encode_sources(tokenizer, [source]),
            InputFormat().encode_targets(tokenizer, [summary]),
        )

    for row in read_dataset(f"sample:{lang}").take(40):
        texts = row["document"].replace(". ", ".\n", 2), row["summary"]
        assert results(*(untidy(text, random) for text in texts)) == results(*texts)


@pytest.mark.parametrize(
    ("name", "content", "rows"),
    [
        ("a.jsonl", '{"summary": "a"}\n{"summary": NaN}', [{"summary": "a"}, {"summary": None}]),
        ("a.csv", "document;Skóre (1,2,3)\na, b;1", [{"document": "a, b", "Skóre (1,2,3)": "1"}]),
        ("a.csv", "sep=;\na,b;c\n1;2", [{"a,b": "1", "c": "2"}]),
        ("a.csv", 'Text\nAno, jel; sám.\n"a, ""b"""', [{"Text": "Ano, jel; sám."}, {"Text": 'a, "b"'}]),
        ("a.tsv", "body\nHello, world.", [{"body": "Hello, world."}]),
    ],
)
def test_separators_and_missing_values(tmp_path, name, content, rows):
    (tmp_path / name).write_text(content, encoding="utf-8-sig")
    assert (
        read_dataset(tmp_path / name).to_list() == read_dataset(tmp_path / name, encoding="cp1250").to_list() == rows
    )


def test_what_pandas_writes(tmp_path):
    frame = pd.DataFrame({"document": ["=2+2 is four", "b"], "summary": ["a", None]})
    frame.to_excel(tmp_path / "a.xlsx", index=False)
    assert read_dataset(tmp_path / "a.xlsx").to_dict() == {"document": ["=2+2 is four", "b"], "summary": ["a", ""]}
    with pytest.raises(InputError, match=r"has the sheets \['Sheet1'\]"):
        read_dataset(tmp_path / "a.xlsx", "May")
    frame.to_json(tmp_path / "a.json")
    with pytest.raises(InputError, match="orient='records'"):
        read_dataset(tmp_path / "a.json")
    write_dataset(Dataset.from_dict({"score": [float("nan")]}), tmp_path / "a.jsonl")
    assert (tmp_path / "a.jsonl").read_text() == '{"score": null}\n'


def test_a_line_break_without_quotation_marks_is_pointed_out(tmp_path, caplog):
    (tmp_path / "a.csv").write_text("id,document,summary\n1,first\nsecond,sum\n")
    read_dataset(tmp_path / "a.csv")
    assert "2 rows have fewer cells than the header, the first in line 2" in caplog.text
