"""Frames over ZeroMQ: the wire format, both its ends, and the many-stream server."""
