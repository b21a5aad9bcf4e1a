import csv
import gzip
import io
import json

import pytest
from datasets import Dataset, DatasetDict

from hf_factsum import InputError, read_dataset
from hf_factsum.data.columns import find_columns
from hf_factsum.text.language import detect_language

ROWS = [
    {"id": "007", "document": 'Řekl: "ano", a šel;\ndomů.', "summary": "NA"},
    {"id": "008", "document": "x" * 200_000, "summary": "2024"},
]


def table(delimiter):
    text = io.StringIO()
    writer = csv.DictWriter(text, ROWS[0], delimiter=delimiter)
    writer.writeheader()
    writer.writerows(ROWS)
    return text.getvalue()


LINES = "".join(json.dumps(row) + "\n" for row in ROWS)
FILES = {
    "a.jsonl": LINES.encode(),
    "windows.jsonl": LINES.replace("\n", "\r\n\r\n").encode("utf-8-sig"),
    "number.jsonl": LINES.replace('"2024"', "2024").encode(),
    "a.JSONL.GZ": gzip.compress(LINES.encode()),
    "a.json": json.dumps(ROWS, indent=2).encode(),
    "a.csv": table(",").encode(),
    "excel.csv": (table(";") + ";;\r\n").encode("utf-8-sig"),
    "a.tsv.gz": gzip.compress(table("\t").encode("utf-8-sig")),
}


@pytest.mark.parametrize("name", FILES)
def test_every_form_gives_the_same_text(tmp_path, name):
    (tmp_path / name).write_bytes(FILES[name])
    assert read_dataset(tmp_path / name).to_list() == ROWS


def test_parquet_and_saved_folders(tmp_path):
    data = Dataset.from_list(ROWS)
    data.to_parquet(tmp_path / "a.parquet")
    DatasetDict(train=data, test=data.select([1])).save_to_disk(tmp_path / "saved")
    assert read_dataset(tmp_path / "a.parquet").to_list() == read_dataset(tmp_path / "saved").to_list() == ROWS
    assert read_dataset(tmp_path / "saved", "test").to_list() == ROWS[1:]
    with pytest.raises(InputError, match="Unknown split"):
        read_dataset(tmp_path / "saved", "dev")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.jsonl", LINES[:-9].encode(), "line 2: broken JSON"),
        ("a.jsonl", b'"text"\n', "line 1: each row must be a JSON object"),
        ("a.jsonl", b"", "no rows"),
        ("a.jsonl.gz", gzip.compress(LINES.encode())[:40], "Cannot read"),
        ("a.csv", table(";").encode("cp1250"), "line 2: this is not UTF-8 .* `encoding`"),
        ("a.csv", b"Summaries, May;;\r\ndocument;summary;id\r\na;b;c", "line 2: 3 cells .* title above the header"),
        ("a.csv", b'\nTitle\n\n"doc\nument",summary\n', "line 4: 2 cells .* title above the header"),
        ("a.csv", b"Summaries, March 2024\n\nText,Summary\na,b", "line 3 looks like the header.* above it .line 1"),
        ("a.jsonl", b'{"a": "x"}\n\n{"a": "cut \\ud83d"}', "line 3: cannot keep 'a'"),
        ("a.jsonl", b'{"a": "x"}\n{"a": ["x"]}', "line 2: cannot keep 'a'"),
        ("a.json", b'[{"a": [1]}, {"a": {"b": 1}}]', "item 2: cannot keep 'a'"),
        ("a.xlsx", b"document,summary", "not a whole workbook"),
        pytest.param("a.txt", b"x" * 2_000_001, "a.txt is over the limit of 2,000,000", id="long text"),
        pytest.param("a.csv", b"text\nx\n" + b"x" * 2_000_001, "line 3: 'text' is over the limit", id="long cell"),
        ("a.csv", b"document,summary\na,b,c\n", "line 2: 3 cells"),
        ("a.csv", b'document,summary\n"a,b\n', "quotation marks"),
        ("a.csv", b"text,text\na,b\n", "two columns"),
        ("a.docx", b"", "cannot read this kind"),
        ("a.jsonl", None, "no such file"),
    ],
)
def test_a_broken_file_gets_its_cause(tmp_path, name, content, message):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_dataset(tmp_path / name)


def test_columns():
    assert find_columns(["Article ", "HIGHLIGHTS"]) == {"document": "Article ", "summary": "HIGHLIGHTS"}
    assert find_columns(["text", "document"]) == {"document": "document"}
    assert find_columns(["text", "abstract"], document="abstract") == {"document": "abstract"}
    with pytest.raises(InputError, match="document_column"):
        find_columns(["text", "article"])


@pytest.mark.parametrize(("lang", "rows"), [("en", 120), ("cs", 64)])
def test_the_samples(lang, rows):
    sample = read_dataset(f"sample:{lang}")
    assert len(set(sample["document"])) == len(set(sample["summary"])) == rows
    assert set(sample["origin"]) == {"model-written"}
    assert set(map(detect_language, sample["document"])) == {lang}


def test_a_column_has_one_type_however_far_apart_its_kinds_stand(tmp_path):
    rows = [{"summary": 2024, "score": 1, "tags": []}] * 1500 + [
        {"summary": "Won.", "score": 0.5, "tags": ["a"], "late": 1}
    ]
    (tmp_path / "rows.jsonl").write_text("\n".join(map(json.dumps, rows)))
    data = read_dataset(tmp_path / "rows.jsonl")
    assert (data[0], data[-1]) == ({"summary": "2024", "score": 1.0, "tags": [], "late": None}, rows[-1])


def test_a_number_among_texts_keeps_its_digits(tmp_path):
    (tmp_path / "rows.jsonl").write_text('{"id": 1.10, "a": 1e3, "b": [0.50]}\n{"id": "x", "a": 2.50, "b": []}')
    assert read_dataset(tmp_path / "rows.jsonl")[:] == {"id": ["1.10", "x"], "a": [1000, 2.5], "b": [[0.5], []]}


def test_one_usual_name_among_the_values_is_no_header(tmp_path):
    (tmp_path / "rows.csv").write_text("kind,form,body\narticle,text,Ann won.")
    assert read_dataset(tmp_path / "rows.csv")[:] == {"kind": ["article"], "form": ["text"], "body": ["Ann won."]}
