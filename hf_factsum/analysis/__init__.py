"""Measuring systems against each other."""
