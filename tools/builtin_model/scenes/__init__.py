"""What the encoder hears in training."""
