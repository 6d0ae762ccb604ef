"""The compiled step from samples to frames, the state of each stream, and the API over them."""
