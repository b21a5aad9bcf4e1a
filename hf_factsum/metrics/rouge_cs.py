"""`evaluate.load("rouge_cs")`."""

from hf_factsum.metrics import base


class RougeCs(base.ScorerMetric):
    scorer_name, against = "rouge_cs", "references"
