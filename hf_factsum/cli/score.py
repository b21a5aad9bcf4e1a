"""`hf-factsum score`."""

import json
from argparse import Namespace
from statistics import fmean

import pyarrow as pa

from hf_factsum.cli.common import read_rows, saved_progress
from hf_factsum.cli.scoring import build_scorers, result_names, score_rows
from hf_factsum.data.tables import with_columns
from hf_factsum.data.writing import check_outputs, check_rows_file, write_dataset


def main(args: Namespace) -> int:
    check_outputs([args.output], [args.input])
    check_rows_file(args.output)
    scorers = build_scorers(args.metric, args)
    data, columns = read_rows(args, scorers.values(), result_names(scorers).values())
    with saved_progress(args, data) as cache_dir:
        scores = score_rows(data, columns, scorers, cache_dir)
        if args.output:
            write_dataset(with_columns(data, pa.table(scores)), args.output)
    means = {key: fmean(values) for key, values in scores.items()}
    width = max(map(len, means))
    print(json.dumps(means) if args.json else "\n".join(f"{key:{width}}  {mean:.4f}" for key, mean in means.items()))
    return 0
