"""Builds the built-in model from open speech: align, label, train, export, score."""
