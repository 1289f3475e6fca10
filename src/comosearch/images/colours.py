"""From any pixel format and colour space to 8-bit sRGB."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from io import BytesIO
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

if TYPE_CHECKING:
    from PIL.ImageCms import ImageCmsTransform

_PLAIN_MODES = ("RGB", "L", "CMYK")
_STRIP_PIXELS = 2_000_000


def to_srgb(image: Image.Image, reduction: int = 1) -> Image.Image:
    """Convert to RGB on white, averaging squares of `reduction` pixels a side on the way."""
    profile = image.info.get("icc_profile")
    profile = profile if isinstance(profile, bytes) else None
    if image.mode in _PLAIN_MODES and not image.has_transparency_data:
        return _managed(image.reduce(reduction) if reduction > 1 else image, profile)

    # A strip at a time, so that a huge picture is never held twice.
    deep = image.mode.startswith(("I", "F"))
    span = value_range(np.asarray(strip) for _, strip in _strips(image, 1)) if deep else None
    result = Image.new("RGB", (-(-image.width // reduction), -(-image.height // reduction)))
    for top, strip in _strips(image, reduction):
        colours, alpha = _colours_and_alpha(strip, span)
        if alpha is None:
            shown = _managed(colours.reduce(reduction), profile)
        else:
            shown = Image.new("RGB", strip.size, "white")
            shown.paste(_managed(colours, profile), mask=alpha)
            shown = shown.reduce(reduction)
        result.paste(shown, (0, top // reduction))
    return result


def value_range(parts: Iterable[np.ndarray]) -> tuple[float, float]:
    """The sample values to show as black and as white, in a picture of more than 8 bits."""
    low, high, floating = 0.0, 0.0, False
    for samples in parts:
        floating = samples.dtype.kind == "f"
        finite = samples[np.isfinite(samples)] if floating else samples
        low, high = min(low, float(finite.min(initial=0))), max(high, float(finite.max(initial=0)))
    if floating or low < 0 or high > 65535:
        return low, max(high, 1.0)
    # Cameras and scanners often leave 10 or 12 bits unscaled in 16, which would look black.
    return 0, 65535 if high >= 4096 else 2 ** max(8, int(high).bit_length()) - 1


def to_8_bits(samples: np.ndarray, span: tuple[float, float]) -> np.ndarray:
    """Scale `span` to 0..255."""
    low, high = span
    scaled = (samples.astype(np.float32) - low) * (255 / (high - low))
    return np.rint(np.nan_to_num(scaled, copy=False).clip(0, 255)).astype(np.uint8)


def _strips(image: Image.Image, multiple: int) -> Iterator[tuple[int, Image.Image]]:
    rows = multiple * max(1, _STRIP_PIXELS // (image.width * multiple))
    for top in range(0, image.height, rows):
        yield top, image.crop((0, top, image.width, min(top + rows, image.height)))


def _colours_and_alpha(
    strip: Image.Image, span: tuple[float, float] | None
) -> tuple[Image.Image, Image.Image | None]:
    if span is not None:
        samples, key = np.asarray(strip), strip.info.get("transparency")
        alpha = None if key is None else Image.fromarray(samples != key)
        return Image.fromarray(to_8_bits(samples, span)), alpha
    grey = strip.mode in ("1", "L", "LA", "La")
    if strip.has_transparency_data:
        strip = strip.convert("LA" if grey else "RGBA")
        return strip.convert("L" if grey else "RGB"), strip.getchannel("A")
    return strip.convert("L" if grey else "RGB"), None


def _managed(image: Image.Image, profile: bytes | None) -> Image.Image:
    transform = _transform(profile, image.mode) if profile else None
    if transform:
        return transform.apply(image)
    return image if image.mode == "RGB" else image.convert("RGB")


@lru_cache(maxsize=16)
def _transform(profile: bytes, mode: str) -> "ImageCmsTransform | None":
    from PIL import ImageCms

    try:
        # Without its one-pixel cache, a transform is safe to share between threads.
        return ImageCms.buildTransform(
            BytesIO(profile),
            ImageCms.createProfile("sRGB"),
            mode,
            "RGB",
            flags=ImageCms.Flags.NOCACHE,
        )
    except ImageCms.PyCMSError:  # Damaged, or for another colour space: viewers ignore it too.
        return None
