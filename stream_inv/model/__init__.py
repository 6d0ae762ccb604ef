"""A model's fitted parameters, and their file."""
