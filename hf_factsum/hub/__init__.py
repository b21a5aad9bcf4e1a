"""Hosted jobs, and the metrics as Spaces."""
