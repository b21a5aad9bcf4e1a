"""`evaluate.load("dae")`."""

from hf_factsum.metrics import base


class Dae(base.ScorerMetric):
    scorer_name, against = "dae", "sources"
