"""`evaluate.load("bertsource")`."""

import evaluate

# `evaluate` takes the first metric class that it finds here, so the base class comes by its module.
from hf_factsum.metrics import base

_DESCRIPTION = """BERTScore precision against the source: how well each token of a summary is matched somewhere in its
document. The whole document is read. It measures similarity, not truth: a swapped name or a negation costs little."""
_INPUTS = """
Args:
    predictions: The summaries.
    sources: Their documents.
    model_type: The encoder; FacebookAI/xlm-roberta-large by default.
    num_layers: The layer to compare; 20 for the default model, otherwise the last.
    dtype, device: Chosen by the hardware by default.
    use_aggregator: False gives a value for each row instead of the mean.
Returns:
    bertsource
"""
_CITATION = """@mastersthesis{halama2023facticity,
  author = {Halama, Václav},
  title = {Improving Facticity of Summarization Methods},
  school = {Czech Technical University in Prague},
  year = {2023}
}"""


class Bertsource(base.SourceMetric):
    scorer_name = "bertsource"

    def _info(self) -> evaluate.MetricInfo:
        return self.info_for(_DESCRIPTION, _INPUTS, _CITATION)
