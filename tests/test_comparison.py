import json
import zipfile

import numpy as np
import pytest
from datasets import Dataset
from scipy import stats

from hf_factsum import FactChecker, InputError, InputFormat, Summarizer, compare, read_dataset
from hf_factsum.analysis.annotations import agreement, blinded_pairs
from hf_factsum.analysis.table import paired_changes
from hf_factsum.cli.main import main
from hf_factsum.runner.verdict import verdict
from hf_factsum.scorers.surface import Surface


def has_ann(summaries, sources, references):
    return [float("Ann" in text) for text in summaries]


def test_surface_measures_by_hand():
    measured = Surface("Ann Lee won the race in 2019.", "en").measure("Ann Lee won the cup in 2020. Ann Lee won.")
    assert measured == {
        "words": 10,
        "copied_bigrams": 5 / 9,
        "copied_4grams": 1 / 7,
        "repeated_trigrams": 1 / 8,
        "supported_details": 1,
        "unsupported_details": 1,
    }


@pytest.mark.parametrize(
    ("summary", "counts"),
    [
        ("- Ann Lee won.\n- Supporters stayed.", (1, 0)),
        ("Ann Lee said “we won.” The team left.", (1, 0)),
        ("Apple shares fell.", (1, 0)),
        ("They met in Berlin Tuesday.", (1, 1)),
    ],
)
def test_names_are_counted_however_a_summary_is_laid_out(summary, counts):
    measured = Surface("Ann Lee of Apple won in Berlin. The fans stayed.", "en").measure(summary)
    assert (measured["supported_details"], measured["unsupported_details"]) == counts


def test_a_file_is_never_mistaken_for_its_references(tmp_path):
    data = Dataset.from_dict({"document": ["Ann won.", "Bo won."], "summary": ["Ann did.", "Bo did."]})
    data.add_column("prediction", ["Ann left.", "Ann won."]).to_csv(tmp_path / "all.csv")
    (tmp_path / "lines.txt").write_text("Ann left.\r\nAnn won.\r\n")
    with pytest.raises(InputError, match="are the references"):
        compare(data, [str(tmp_path / "all.csv")], judge=has_ann)
    result = compare(data, [f"{tmp_path}/all.csv:prediction", f"{tmp_path}/lines.txt"], judge=has_ann, max_rows=1)
    assert list(result.summaries.values()) == [["Ann left."]] * 2


def test_intervals_agree_with_scipy_and_count_a_document_once():
    before, after = np.random.default_rng(1).normal(size=(2, 300)).tolist()
    documents = list(map(str, range(300)))
    once = paired_changes({"x": before}, {"x": after}, documents)["x"]
    expected = stats.ttest_rel(after, before).confidence_interval()
    assert (once.low, once.high) == pytest.approx(tuple(expected), abs=0.02)
    often = paired_changes({"x": before * 9}, {"x": after * 9}, documents * 9)["x"]
    assert (often.low, often.high) == pytest.approx((once.low, once.high))


def test_lists_and_files_are_matched_to_their_documents(tmp_path):
    data = Dataset.from_dict(
        {"id": ["a", "b"], "article": ["Ann won. Bo lost.", "Bo won."], "highlights": ["Ann won.", " "]}
    )
    Dataset.from_dict({"id": ["b", "c", "a"], "summary": ["Ann left.", "", "Ann won."]}).to_csv(tmp_path / "by_id.csv")
    by_text = Dataset.from_dict({"document": ["Bo  won.", "Ann won. Bo lost."], "summary": ["Bo won.", None]})
    result = compare(
        data, {"file": tmp_path / "by_id.csv", "rows": by_text, "first": "lead-1"}, judge=has_ann, baseline="first"
    )
    assert result.summaries == {
        "file": ["Ann won.", "Ann left."],
        "rows": ["", "Bo won."],
        "first": ["Ann won.", "Bo won."],
    }
    assert [means["unsupported"] for means in result.table.means.values()] == [0, 1, 0.5]
    assert result.measures["file"]["rouge1"] == [1, None] and list(result.table.changes) == ["file", "rows"]
    assert "judged by the scorer has_ann" in str(result) and "Decoding" not in str(result)
    assert result.rows()[4]["system"] == "rows" and result.rows()[4]["document"] == "Bo won."
    for systems, message in (
        ({"few": ["Ann won."]}, "2 documents but 1"),
        ({"x": by_text.select([0])}, "0 summaries for the document of row 0"),
        ({"x": Dataset.from_dict({"id": ["a", "b"], "text": ["C", "D"], "summary": ["c", "d"]})}, "column 'text'"),
        ({"x": Dataset.from_dict({"prediction": ["c", "d"]})}, "FILE:COLUMN"),
    ):
        with pytest.raises(InputError, match=message):
            compare(data, systems, judge=has_ann)


def test_the_inputs_encoding_does_not_garble_json(tmp_path):
    data = Dataset.from_dict({"document": ["Anna běžela."]})
    (tmp_path / "a.jsonl").write_text('{"summary": "Anna běžela."}', encoding="utf-8")
    (tmp_path / "b.csv").write_text("summary\nAnna běžela.", encoding="cp1250")
    result = compare(data, {name: tmp_path / name for name in ("a.jsonl", "b.csv")}, judge=has_ann, encoding="cp1250")
    assert list(result.summaries.values()) == [["Anna běžela."]] * 2


def test_the_judge_the_page_and_annotators_all_get_the_headline():
    data = Dataset.from_dict({"headline": ["Zora is first"], "document": ["She won."], "summary": ["She did."]})
    result = compare(data, {"a": ["Zora won."], "b": ["She did."]}, judge=has_ann)
    assert result.measures["a"]["supported_details"] == [1] and "Zora is first\nShe won." in result.html()
    assert {pair["text"].partition("DOCUMENT")[2] for pair in blinded_pairs(result.rows())} == {
        "\nZora is first\nShe won."
    }
    assert result.table.note == "The summaries of b are the references."


def test_a_users_scorer_keeps_its_file_and_replaces_no_measure(tmp_path, capsys, nli_dir):
    (rows := tmp_path / "rows.csv").write_text("document\nAnn won. Bo lost.")
    (own := tmp_path / "own.py").write_text("def words(summaries, *_):\n    return [0.25] * len(summaries)")
    command = ["compare", str(rows), "lead-1", "--judge", nli_dir, "--lang", "en", "--metric", f"{own}:words"]
    assert main([*command, "--html", str(own)]) == 2 and own.read_text().startswith("def")
    assert main([*command[:3], str(tmp_path / "missing.txt"), *command[3:]]) == 2
    assert "No such file" in capsys.readouterr().err
    assert not main([*command, "--json"])
    means = json.loads(capsys.readouterr().out)["means"]["lead-1"]
    assert (means["words"], means["words_1"]) == (2, 0.25)


def test_a_checkpoints_own_decoding_does_not_count(tmp_path, data, model, model_dir, tokenizer, nli_dir):
    model.generation_config.update(
        num_beams=2, min_length=9, length_penalty=3.0, repetition_penalty=2.0, max_length=14
    )
    Summarizer(model, tokenizer, guard=False, min_length=7, encoder_no_repeat_ngram_size=1).save_pretrained(tmp_path)
    options = {"max_source_tokens": 12, "max_new_tokens": 8, "no_repeat_ngram_size": 3}
    result = compare(data, [model_dir, str(tmp_path)], judge=FactChecker("en", model=nli_dir), **options)
    ids = tokenizer(data["document"][:], truncation=True, max_length=12, padding=True, return_tensors="pt")
    same = {"num_beams": 4, "min_length": 0, "length_penalty": 1, "repetition_penalty": 1.0, "no_repeat_ngram_size": 3}
    model = type(model).from_pretrained(model_dir)
    expected = tokenizer.batch_decode(
        model.generate(**ids, **same, max_new_tokens=8), skip_special_tokens=True, clean_up_tokenization_spaces=False
    )
    assert list(result.summaries.values()) == [expected, expected]
    cut = Summarizer(model_dir, guard=False, in_parts=False, input_format=InputFormat(max_source_tokens=12))(
        data["document"][:]
    )
    assert {each.note for each in cut if len(each.note)} == {"The model read only the document's opening."}


@pytest.fixture
def compared(tmp_path, capsys, nli_dir):
    rows = [
        {
            "document": f"Ann won race {n}. <script>Bo</script> lost.",
            "summary": "Ann won.",
            "old": f"Zora won race {n}.",
        }
        for n in range(6)
    ]
    Dataset.from_list(rows).to_json(tmp_path / "rows.jsonl")
    systems = ["<b>$\\old=column:old", "lead-1", "same=lead-1"]
    files = ["-o", str(tmp_path / "systems.csv"), "--html", str(tmp_path / "page.html")]
    capsys.readouterr()
    assert not main(
        [
            "compare",
            str(tmp_path / "rows.jsonl"),
            *systems,
            "--judge",
            nli_dir,
            "--metric",
            "rouge_raw",
            "--json",
            *files,
        ]
    )
    return json.loads(capsys.readouterr().out)


def test_the_command_gives_json_and_a_page_where_text_stays_text(compared, tmp_path):
    assert compared["judge"].startswith("the local model nli") and compared["means"]["lead-1"]["unsupported"] == 0
    assert compared["changes"]["lead-1"]["unsupported_details"] == {"before": 1, "after": 0, "low": -1, "high": -1}
    page = (tmp_path / "page.html").read_text()
    assert "<script>" not in page and "<b>$" not in page and "<u>Zora</u>" in page
    assert page.count('src="') == page.count('src="data:image/svg') == 1


def test_krippendorffs_own_example():
    """From his "Computing Krippendorff's Alpha-Reliability": four observers, and labels missing."""
    units = ["111", "2232", "3333", "3333", "2222", "1234", "4444", "1121", "2222", "555", "11", "3"]
    assert agreement(units) == pytest.approx(0.743, abs=5e-4)
    assert agreement(["1", "2"]) is None


def test_pairs_go_out_blinded_and_their_labels_come_back(compared, tmp_path, capsys):
    systems, pairs = str(tmp_path / "systems.csv"), tmp_path / "pairs.jsonl"
    assert not main(["annotations", "export", systems, "-o", str(pairs), "--documents", "4", "--error-kinds"])
    rows = read_dataset(pairs).to_list()
    assert len(rows) == 8 and all(row.keys() == {"text", "label"} and "lead" not in row["text"] for row in rows)
    assert [row["text"][8:11] for row in rows] != ["Ann", "Zor"] * 4
    assert len(json.loads((tmp_path / "pairs.labels.json").read_text())) == 8

    def annotator(good, bad):
        return "\n".join(
            json.dumps(
                {"id": 1, "text": row["text"].replace("\n", "\r\n"), "label": bad if "Zora" in row["text"] else good}
            )
            for row in rows
        )

    with zipfile.ZipFile(tmp_path / "export.zip", "w") as archive:
        archive.writestr("a.jsonl", annotator(["Perfect"], ["EntE"]))
        archive.writestr("b.jsonl", annotator(["sufficient"], ["Incorrect"]))
        archive.writestr("admin.jsonl", "")
        archive.writestr("unknown.jsonl", annotator([], []))
    capsys.readouterr()
    assert not main(
        [
            "annotations",
            "import",
            systems,
            str(tmp_path / "export.zip"),
            "-o",
            str(tmp_path / "labelled.jsonl"),
            "--json",
        ]
    )
    tally = json.loads(capsys.readouterr().out)
    old, lead, same = tally["systems"].values()
    assert (old["Incorrect"], old["EntE"], lead["Perfect"], lead["Factual"], lead["pairs"]) == (1, 0.5, 0.5, 1, 4)
    assert (same, tally["annotators"], tally["left_out"], tally["agreement"]["factual"]) == (lead, 2, 0, 1)
    assert not main(["correlate", str(tmp_path / "labelled.jsonl"), "--metric", "rouge1", "--json"])
    assert json.loads(capsys.readouterr().out)["metrics"]["rouge1"]["auc"]["value"] == 1

    for labels, message in (
        (["Perfect", "EntE"], "contradict"),
        (["Prefect"], "Did you mean 'Perfect'"),
        ([], "No pair has"),
    ):
        (tmp_path / "bad.jsonl").write_text(annotator(labels, []))
        assert main(["annotations", "import", systems, str(tmp_path / "bad.jsonl")]) == 2
        assert message in capsys.readouterr().err


def test_the_verdict_is_plain():
    before = {"unsupported": [1] * 20 + [0] * 20, "rougeL": [0.2] * 40, "words": [20] * 40}
    before |= {"copied_bigrams": [0.2] * 40, "supported_details": [2] * 40}

    def said(**after):
        return verdict(paired_changes(before, before | after, list(map(str, range(40)))))

    assert said(unsupported=[1] * 40) == "This run made the model worse: unsupported summaries went from 50% to 100%."
    assert said().startswith("This run did not make the model more factual")
    assert "could be chance" in said(unsupported=[0] * 5 + [1] * 15 + [0] * 20)
    bought = said(
        unsupported=[0] * 40,
        rougeL=[0.15] * 40,
        words=[10] * 40,
        copied_bigrams=[0.9] * 40,
        supported_details=[1] * 40,
    )
    assert all(
        part in bought for part in ("more factual", "worse", "fell by 5.0", "50% shorter", "copies more", "fewer")
    )
