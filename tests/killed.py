"""Runs commands that die by SIGKILL at some call of a function, each in a fork, and logs all such calls."""

import json
import os
import signal
import sys
from functools import wraps
from pathlib import Path

from transformers import Trainer

from hf_factsum import FactChecker
from hf_factsum.cli import run, summarize  # noqa: F401 (loaded once for all forks)
from hf_factsum.cli.main import main
from hf_factsum.runner.summary_report import SummaryReport
from hf_factsum.scorers.faithful import Faithful
from hf_factsum.summarizer.summarizer import Summarizer
from hf_factsum.training import decoding, resuming

WATCHED = {
    "generate": (decoding, "generate_texts"),
    "rank": (Faithful, "compute"),
    "step": (Trainer, "training_step"),
    "save": (Trainer, "_save_rng_state"),
    "report": (SummaryReport, "after"),
    "summarize": (Summarizer, "_summarize"),
}


def attempt(command, fatal, at, log):
    calls = []

    def watch(name, function):
        @wraps(function)
        def watched(*args, **kwargs):
            calls.append(name)
            log.write_text(json.dumps(calls))
            if name == fatal and calls.count(name) == at:
                os.kill(os.getpid(), signal.SIGKILL)
            return function(*args, **kwargs)

        return watched

    for name, (owner, attribute) in WATCHED.items():
        setattr(owner, attribute, watch(name, getattr(owner, attribute)))
    os._exit(main(command))


if __name__ == "__main__":
    resuming.SAVE_EVERY = 0
    decoding.documents_at_a_time = FactChecker.rows_at_a_time = Summarizer.rows_at_a_time = lambda _: 8
    log, results = Path(sys.argv[1]), []
    for command, fatal, at in json.loads(sys.argv[2]):
        log.write_text("[]")
        if not (child := os.fork()):
            attempt(command, fatal, at, log)
        results.append([os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), json.loads(log.read_text())])
    log.write_text(json.dumps(results))
