"""Inference: any model, on documents of any length, with its output checked."""
