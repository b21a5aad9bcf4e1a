"""`evaluate.load("bertsource")`."""

from hf_factsum.metrics import base


class Bertsource(base.ScorerMetric):
    scorer_name, against = "bertsource", "sources"
