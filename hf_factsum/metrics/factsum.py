"""`evaluate.load("factsum")`."""

from hf_factsum.metrics import base


class Factsum(base.ScorerMetric):
    scorer_name, against = "factsum", "sources"
