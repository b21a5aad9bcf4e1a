"""`evaluate.load("factcc")`."""

from hf_factsum.metrics import base


class Factcc(base.ScorerMetric):
    scorer_name, against = "factcc", "sources"
