"""Summaries made false on purpose, and the dependency arcs that this falsifies (Gao et al., 2023)."""
