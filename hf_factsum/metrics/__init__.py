"""Thin `evaluate` modules over the scorers, one for each name in `_evaluate_hook.METRICS`."""
