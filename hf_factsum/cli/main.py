"""Starts a command. Heavy libraries load only once one runs."""

import logging
import sys
from collections.abc import Sequence
from importlib import import_module
from io import TextIOWrapper

from hf_factsum.cli.parser import build_parser
from hf_factsum.errors import InputError


def main(argv: Sequence[str] | None = None) -> int:
    args = build_parser().parse_args(argv)
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a legacy console cannot show every script
    logger, handler = logging.getLogger("hf_factsum"), logging.StreamHandler()
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    try:
        return int(import_module(f"{__package__}.{args.command}").main(args))
    except (InputError, OSError) as error:
        print(f"hf-factsum: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        reuse = " The same command reuses the candidates and scores saved so far." if args.command == "run" else ""
        print(f"\nStopped.{reuse}", file=sys.stderr)
        return 130
    finally:
        logger.removeHandler(handler)
