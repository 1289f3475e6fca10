"""Which files are copies of each other, and setting the spare ones aside."""
