"""The sizes at which an index changes how it works."""

EXACT_FRAMES = 20_000
"""Above this many pictures, the first stage of a search uses compressed keys."""

POOL = 400
"""How many of the best by compressed keys get their exact similarity at first."""

LOOKUPS = (1000, 5000)
"""The fewest and the most lists of the inverted file that a query looks in."""

LOOKUP_BUDGET = 400_000_000
"""Between those, lists times pictures stays at this, so that time does not grow with pictures."""

VOTED = 100
"""How many of the pictures with the most votes are candidates, beside all with a `SURE_VOTE`."""

SURE_VOTE = 60.0

SHORTLIST = 100
"""Up to this many pictures that look promising are always verified."""

PATIENCE = 24
"""Verification goes down each retriever's order until this many in a row have failed it."""

MOST_VERIFIED = 20_000
"""For one query."""
