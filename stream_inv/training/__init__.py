"""Fitting models to a corpus, and scoring them."""
