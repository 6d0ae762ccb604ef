"""Groups of options that several commands share, each beside what is built from it."""
