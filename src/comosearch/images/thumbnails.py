"""Small JPEGs that any browser shows, of pictures in any format."""

from io import BytesIO

from PIL import Image

from comosearch.images.reading import Source, load_picture


def thumbnail(source: Source, max_side: int = 256) -> bytes:
    """An upright sRGB JPEG with none of the original's metadata."""
    encoded = BytesIO()
    Image.fromarray(load_picture(source, max_side).rgb).save(encoded, "JPEG", quality=85)
    return encoded.getvalue()
