"""From samples to the rows that a model's readouts take."""
