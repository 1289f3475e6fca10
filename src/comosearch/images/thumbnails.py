"""Small JPEGs that any browser shows, of pictures in any format."""

from io import BytesIO

from PIL import Image

from comosearch.images.reading import Source, load_picture


def thumbnail(source: Source, max_side: int = 256, *, frame: int = 0) -> bytes:
    """An upright sRGB JPEG with none of the original's metadata."""
    encoded = BytesIO()
    rgb = load_picture(source, max_side, frame=frame).rgb
    Image.fromarray(rgb).save(encoded, "JPEG", quality=85)
    return encoded.getvalue()
