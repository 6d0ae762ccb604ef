"""Reads folders of audio with articulography into the product's channels, units and axes."""
