"""Trained judges: FactCC, SENT and Memes-CS, which classify a pair of texts, and DAE, which classifies arcs."""
