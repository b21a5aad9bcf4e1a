"""Thin `evaluate` modules over the scorers, one for each name in `_hooks.METRICS`.

`evaluate` takes the first metric class that it finds in a module, so each imports `base` rather than its class.
"""
