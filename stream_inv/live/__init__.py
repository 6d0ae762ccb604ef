"""Running on a live source, and measuring how late its frames are."""
