"""The loops that carry audio through the engine to the sinks: live, and batches of files."""
