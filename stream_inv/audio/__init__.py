"""Where samples come from, and their way to analysis windows at 16 kHz."""
