"""Starts a command. Heavy libraries load only once one runs."""

import logging
import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from importlib import import_module
from io import StringIO, TextIOWrapper

from hf_factsum import processes
from hf_factsum.cli.parser import build_parser
from hf_factsum.errors import InputError


def main(argv: Sequence[str] | None = None) -> int:
    args = build_parser().parse_args(argv)
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a legacy console cannot show every script
    logger, handler = logging.getLogger("hf_factsum"), logging.StreamHandler()
    logger.addHandler(handler)
    logger.setLevel(logging.ERROR if processes.rank() else logging.INFO)
    try:
        with redirect_stdout(StringIO() if processes.rank() else sys.stdout):  # the first process speaks for all
            return int(import_module(f"{__package__}.{args.command}").main(args))
    except (InputError, OSError) as error:
        print(f"hf-factsum: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        saves = args.command in ("run", "summarize", "score", "check", "compare") and not getattr(args, "job", False)
        print(f"\nStopped.{' The same command continues from what was saved.' * saves}", file=sys.stderr)
        return 130
    finally:
        logger.removeHandler(handler)
