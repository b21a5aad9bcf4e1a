"""`evaluate.load("memes_cs")`."""

from hf_factsum.metrics import base


class MemesCs(base.ScorerMetric):
    scorer_name, against = "memes_cs", "references"
