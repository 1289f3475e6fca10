"""How much one request may bring or ask for."""

UPLOAD_BYTES = 256_000_000
"""A phone's 200-megapixel JPEG takes up to about 100 MB."""
PAGE = 1000
"""Hits, images or groups in one answer."""
SEARCH_OFFSET = 10_000
"""A search by picture scores every hit that it skips."""
THUMBNAIL_SIDE = 2048
SMALLEST_SIDE = 16
FULL_SIZE_SIDE = 16_384
FULL_SIZE_PIXELS = 50_000_000
"""With the side above, what every browser decodes."""
