"""`make_counterfactuals` against spaCy's own `pipe` on the same texts, and a sample to read.

.venv/bin/python benchmarks/counterfactuals.py SUMMARIZATION_FILE... [--sample 50]
"""

import argparse

from common import hardware, timed

from hf_factsum import make_counterfactuals, read_dataset
from hf_factsum.text.parsing import ENGLISH_PIPELINE, load_pipeline


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="+")
    parser.add_argument("--rows", type=int, default=100)
    parser.add_argument("--sample", type=int, help="print this many counterfactuals from each file instead")
    parser.add_argument("--skip", type=int, default=0)
    args = parser.parse_args()
    pipeline = load_pipeline(ENGLISH_PIPELINE)
    list(pipeline.pipe(["Ann Lee won."]))
    print(hardware("cpu"))
    for path in args.data:
        data = read_dataset(path).take(args.skip + args.rows).skip(args.skip)
        made, ours = timed(lambda data=data: make_counterfactuals(data, 1), "cpu")
        if args.sample:
            for row in [row for row in made if row["edits"]][: args.sample]:
                [edit] = row["edits"]
                text = (
                    f"{row['summary'][: edit['start']]}[{edit['old']} > {edit['new']}]{row['summary'][edit['end'] :]}"
                )
                print(row["id"], edit["kind"], next(line for line in text.split("\n") if " > " in line), sep="\t")
        else:
            _, peer = timed(
                lambda data=data: list(pipeline.pipe([*data["document"], *data["summary"]], batch_size=16)), "cpu"
            )
            print(f"{path}: {ours:.1f} s with every row negative; `pipe` {peer:.1f} s; ratio {ours / peer:.2f}")


if __name__ == "__main__":
    main()
