"""The sizes at which an index changes how it works."""

EXACT_FRAMES = 20_000
"""Above this many pictures, the first stage of a search uses compressed keys."""

POOL = 400
"""How many of the best by compressed keys get their exact similarity at first."""

POOL_FOR_A_PART = 1500
"""The same for a region, which may look little like the picture that it comes from."""

PATIENCE = 64
"""Verification goes on until this many candidates in a row have failed it."""

MOST_VERIFIED = 20_000
"""For one query."""
