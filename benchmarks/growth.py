"""The features that have no peer, at a usual size and at ten times that, without a large model.

.venv/bin/python benchmarks/growth.py FOLDER_OF_SUMMARIZATION_FILES [--only ...]
"""

import argparse
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import common
import transformers
from datasets import Dataset, disable_progress_bars
from scaling import TOKENIZER, tiny_writer

import hf_factsum as hf
from hf_factsum.analysis.verdicts import Checked, html_page
from hf_factsum.data.writing import write_dataset
from hf_factsum.scorers.claims import SourceReader


class Inputs:
    def __init__(self, folder):
        self.rows = {
            lang: common.read_rows(folder / f"{name}.train.jsonl.gz", None)
            for lang, name in (("en", "cnn_dailymail"), ("cs", "czech_news"))
        }

    def data(self, count, lang="en"):
        """Past the end of the file, rows come again with a word less."""
        rows = self.rows[lang]
        return Dataset.from_list(
            [
                {name: row[name].split(" ", n // len(rows))[-1] for name in ("document", "summary")}
                for n, row in enumerate(islice(cycle(rows), count))
            ]
        )

    def document(self, words, lang="en"):
        return " ".join(islice(cycle(" ".join(row["document"] for row in self.rows[lang]).split()), words))


def leads(data):
    return [each.text for each in hf.Summarizer("first")(data["document"][:])]


def features(inputs, folder):
    """Each one's usual size, and a function from a size to the work to time."""
    tokenizer, rouge_cs = transformers.AutoTokenizer.from_pretrained(TOKENIZER), hf.get_scorer("rouge_cs")
    rouge_cs(leads(inputs.data(52, "cs")), references=inputs.data(52, "cs")["document"][:])  # each word's vector
    writer = hf.Summarizer(*tiny_writer(), guard=False, max_new_tokens=8)

    def collating(collator, data):
        rows = data.to_list()
        return lambda: [collator(rows[start : start + 4]) for start in range(0, len(rows), 4)]

    def ranked(data):
        return data.map(lambda row: {"candidates": row["document"].split(". ")[:8]}).map(
            lambda row: {"candidate_ranks": list(range(len(row["candidates"])))}
        )

    def rouge_cs_rows(data):
        return partial(rouge_cs, leads(data), references=data["summary"][:])

    def verdicts_page(data):
        sources = data["document"][:]
        rows = list(map(Checked, cycle(["A"]), sources, (each.verdict for each in hf.Summarizer("first")(sources))))
        return partial(html_page, rows)

    def comparing(data):
        systems = {"First": leads(data), "Second": [text.partition("\n")[0] for text in leads(data)]}
        return lambda: hf.compare(data, systems, judge=hf.get_scorer("rouge2", against="sources")).html()

    def round_trip(name, data):
        return lambda: (write_dataset(data, folder / name), hf.read_dataset(folder / name))

    def evidence(source, summary):
        return lambda: SourceReader(source, "en").claims(summary)

    def one_row(words):
        return Dataset.from_dict({"document": [inputs.document(words)], "summary": [inputs.rows["en"][0]["summary"]]})

    encoder, data, document = (
        transformers.AutoTokenizer.from_pretrained("xlm-roberta-base"),
        inputs.data,
        inputs.document,
    )
    return {
        "ROUGE-CS, rows": (50, lambda n: rouge_cs_rows(data(n, "cs"))),
        "ROUGE-CS, words of a reference": (
            1000,
            lambda n: partial(rouge_cs, [document(60, "cs")], references=[document(n, "cs")]),
        ),
        "ROUGE-CS, words of both texts": (
            200,
            lambda n: partial(rouge_cs, [document(2 * n, "cs")[-7 * n :]], references=[document(n, "cs")]),
        ),
        "TextRank, rows": (100, lambda n: partial(hf.Summarizer("textrank"), data(n)["document"][:])),
        "TextRank, words": (30_000, lambda n: partial(hf.Summarizer("textrank"), document(n))),
        "Oracle labels, words": (30_000, lambda n: partial(hf.label_sentences, one_row(n))),
        "Rewrite pairs, rows": (100, lambda n: partial(hf.build_rewrite_pairs, data(n))),
        "Rewrite pairs, words": (30_000, lambda n: partial(hf.build_rewrite_pairs, one_row(n))),
        "Evidence, words": (30_000, lambda n: evidence(document(n), inputs.rows["en"][0]["summary"])),
        "Summarizing in parts, words": (30_000, lambda n: partial(writer, document(n))),
        "BRIO collator, rows": (100, lambda n: collating(hf.DataCollatorForBrio(tokenizer), ranked(data(n)))),
        "DASum collator, rows": (
            100,
            lambda n: collating(hf.DataCollatorForDASum(tokenizer), hf.make_counterfactuals(data(n, "cs"))),
        ),
        "Extractive collator, rows": (
            100,
            lambda n: collating(hf.DataCollatorForExtractive(encoder), hf.label_sentences(data(n))),
        ),
        "The page of `check`, rows": (100, lambda n: verdicts_page(data(n))),
        "`compare` with its page, rows": (100, lambda n: comparing(data(n))),
        "CSV out and in, rows": (500, lambda n: round_trip("rows.csv", data(n))),
        ".xlsx out and in, rows": (500, lambda n: round_trip("rows.xlsx", data(n))),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", nargs="+", default=[""], help="parts of the features' names")
    args = parser.parse_args()
    disable_progress_bars()
    print(common.hardware("cpu"), "\n| Work | Sizes | Seconds | Times |\n" + "| --- " * 4 + "|")
    with TemporaryDirectory() as folder:
        for name, (size, prepare) in features(Inputs(args.folder), Path(folder)).items():
            if any(part in name for part in args.only):
                _, small, large = (common.timed(prepare(n), "cpu")[1] for n in (size // 10, size, 10 * size))
                print(
                    f"| {name} | {size:,}, {10 * size:,} | {small:.2f}, {large:.2f} | {large / small:.0f} |",
                    flush=True,
                )


if __name__ == "__main__":
    main()
