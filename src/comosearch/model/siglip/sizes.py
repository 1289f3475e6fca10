"""The dimensions of google/siglip-base-patch16-224."""

WIDTH = 768
"""Of a token, and of an embedding."""
PATCH = 16
GRID = 14
SIDE = GRID * PATCH
WORKING_SIDE = 480
"""The longer side that an index and an annotator both give a picture, so that they agree."""
CONTEXT = 64
"""The tokens of a phrase. The model was trained with every phrase padded to this length."""
