"""From articulators to faces: blendshapes, and senders for animation engines."""
