"""Training data for a model that rewrites extracts as coherent text."""
