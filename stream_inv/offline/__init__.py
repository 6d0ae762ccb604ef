"""Inverting files, and writing frames to them."""
