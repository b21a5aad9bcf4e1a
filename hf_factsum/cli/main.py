"""The command's arguments. Heavy libraries load only once a command runs."""

import argparse
import json
import logging
import sys
from collections.abc import Sequence

from hf_factsum import __version__
from hf_factsum.errors import InputError


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="hf-factsum", description="Train summarizers that say only what their source says."
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    about = "train a model by a recipe, and compare it with the model it started from"
    run = commands.add_parser("run", help=about, description=about.capitalize() + ".")
    run.add_argument("recipe", metavar="RECIPE", help="quickstart, finetune, brio-faithful, or a YAML file")
    run.add_argument("--data", metavar="PATH_OR_HUB_ID", help="the training data; sample:en and sample:cs are bundled")
    run.add_argument("--model", metavar="NAME", help="the model to start from: a Hub id or a folder")
    run.add_argument("--output-dir", metavar="DIR", help="where the model goes (default: runs/RECIPE)")
    run.add_argument(
        "--set",
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help="change a key of the recipe, as in brio.learning_rate=1e-4 or data.max_rows=500; can be repeated",
    )
    run.add_argument("--overwrite", action="store_true", help="replace the model in the output folder")
    run.add_argument("--json", action="store_true", help="print the report as JSON")
    run.set_defaults(command=_run)
    return parser


def _run(args: argparse.Namespace) -> None:
    from dataclasses import asdict

    from transformers.utils import logging as transformers_logging

    from hf_factsum.runner.recipe import load_recipe, parse_setting
    from hf_factsum.runner.run import run_recipe

    # Hides the bars for loading and writing weights. Download bars stay.
    transformers_logging.set_tqdm_hook(lambda factory, args, kwargs: factory(*args, **kwargs | {"disable": True}))
    flags = {"data.path": args.data, "model": args.model, "output_dir": args.output_dir}
    settings = [*map(parse_setting, args.set), *((key, value) for key, value in flags.items() if value is not None)]
    result = run_recipe(load_recipe(args.recipe, settings), args.overwrite)
    print(json.dumps(asdict(result), indent=2) if args.json else result)


def main(argv: Sequence[str] | None = None) -> int:
    args = build_parser().parse_args(argv)
    logger, handler = logging.getLogger("hf_factsum"), logging.StreamHandler()
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    try:
        args.command(args)
    except (InputError, OSError) as error:
        print(f"hf-factsum: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("\nStopped. The same command reuses the candidates and scores saved so far.", file=sys.stderr)
        return 130
    finally:
        logger.removeHandler(handler)
    return 0
