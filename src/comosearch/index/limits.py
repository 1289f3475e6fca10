"""The sizes at which an index changes how it works."""

EXACT_PICTURES = 20_000
"""Above this many distinct pictures, the first stage of a search uses compressed keys."""
