"""Starts a command. Heavy libraries load only once one runs."""

import logging
import re
import sys
from argparse import Namespace
from collections.abc import Sequence
from contextlib import redirect_stdout
from importlib import import_module
from io import StringIO, TextIOWrapper

from hf_factsum import processes
from hf_factsum.cli.parser import build_parser
from hf_factsum.errors import InputError
from hf_factsum.text.words import printable_lines


class _Printable(logging.Formatter):
    """Messages quote the user's files."""

    def format(self, record: logging.LogRecord) -> str:
        return printable_lines(record.getMessage())


def _with_flags(message: str, args: Namespace) -> str:
    """Calls an option about the input what the command calls it."""

    def flag(match: re.Match[str]) -> str:
        if args.command == "run":
            return f"--set data.{match[1]}=NAME"
        return "--" + match[1].replace("_", "-") if hasattr(args, match[1]) else match[0]

    return re.sub(r"`((?:document|summary|reference|headline)_column|encoding|split)`(?! under)", flag, message)


def main(argv: Sequence[str] | None = None) -> int:
    args = build_parser().parse_args(argv)
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a legacy console cannot show every script
    logger, handler = logging.getLogger("hf_factsum"), logging.StreamHandler()
    handler.setFormatter(_Printable())
    logger.addHandler(handler)
    logger.setLevel(logging.ERROR if processes.rank() else logging.INFO)
    try:
        with redirect_stdout(StringIO() if processes.rank() else sys.stdout):  # the first process speaks for all
            return int(import_module(f"{__package__}.{args.command}").main(args))
    except (InputError, OSError) as error:
        print(f"hf-factsum: {printable_lines(_with_flags(str(error), args))}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        saves = args.command in ("run", "summarize", "score", "check", "compare") and not getattr(args, "job", False)
        print(f"\nStopped.{' The same command continues from what was saved.' * saves}", file=sys.stderr)
        return 130
    finally:
        logger.removeHandler(handler)
