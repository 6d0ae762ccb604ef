"""Fitting models to a corpus."""
