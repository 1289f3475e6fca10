"""Which files are copies of each other."""
