"""The sizes at which an index changes how it works."""

EXACT_PICTURES = 20_000
"""Above this many distinct pictures, the first stage of a search uses compressed keys."""

POOL = 400
"""How many of the nearest keys have their whole signatures compared."""

POOL_FOR_A_PART = 1500
"""The same for a region, which may look little like the picture that it comes from."""

SHORTLIST = 100
"""How many candidates are checked by geometry at a time."""
