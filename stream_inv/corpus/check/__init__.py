"""Checks a corpus's sensors against what the built-in model hears in its audio."""
