"""What phoneticians measure: tract variables, tokens, and gestures' landmarks."""
