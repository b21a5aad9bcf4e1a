"""`evaluate.load("rouge_raw")`."""

from hf_factsum.metrics import base


class RougeRaw(base.ScorerMetric):
    scorer_name, against = "rouge_raw", "references"
