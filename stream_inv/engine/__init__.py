"""The pipeline from samples to frames, and the state of each stream."""
