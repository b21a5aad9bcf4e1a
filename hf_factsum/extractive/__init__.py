"""Summaries made of the source's own sentences."""
