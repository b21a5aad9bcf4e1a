"""`hf-factsum run`."""

import json
from argparse import Namespace
from dataclasses import asdict

from hf_factsum.runner.recipe import load_recipe
from hf_factsum.runner.run import run_recipe
from hf_factsum.settings import parse_setting


def main(args: Namespace) -> int:
    flags = {"data.path": args.data, "model": args.model, "output_dir": args.output_dir}
    settings = [*map(parse_setting, args.set), *((key, value) for key, value in flags.items() if value is not None)]
    result = run_recipe(load_recipe(args.recipe, settings), args.overwrite)
    print(json.dumps(asdict(result), indent=2) if args.json else result)
    return 0
