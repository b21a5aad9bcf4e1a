"""Scorers: one interface for ranking, filtering, evaluation and reports."""
