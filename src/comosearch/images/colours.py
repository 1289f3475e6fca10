"""From any pixel format and colour space to 8-bit sRGB."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache, reduce
from io import BytesIO
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from comosearch.images.colour_spaces import ColourSpace

if TYPE_CHECKING:
    from PIL.ImageCms import ImageCmsTransform

_PLAIN_MODES = ("RGB", "L", "CMYK")
_STRIP_PIXELS = 2_000_000
_OUTLINE_SIDE = 256
_PALE = 235
_DARK = "#505050"  # Black details still show on it.


def to_srgb(
    image: Image.Image, reduction: int = 1, *, keep_alpha: bool = False, managed: bool = True
) -> Image.Image:
    """Convert to RGB, averaging squares of `reduction` pixels a side on the way.

    What is transparent lies on a plain background, or with `keep_alpha` gives RGBA. Unless
    `managed`, a colour profile is not applied.
    """
    profile, space = _profile(image) if managed else None, _colour_space(image)
    transparent = image.has_transparency_data
    if image.mode in _PLAIN_MODES and not transparent and not space:
        return _managed(image.reduce(reduction) if reduction > 1 else image, profile)

    # A strip at a time, so that a huge picture is never held twice.
    deep = image.mode.startswith(("I", "F"))
    span = value_range(np.asarray(strip) for _, strip in _strips(image, 1)) if deep else None
    brightest = _brightest(image, span) if space and space.is_hdr else 255
    keep_alpha = keep_alpha and transparent
    background = _background(image, span) if transparent and not keep_alpha else "white"

    def converted(colours: Image.Image) -> Image.Image:
        if space:
            return space.to_srgb(colours.convert("RGB"), brightest)
        return _managed(colours, profile)

    size = -(-image.width // reduction), -(-image.height // reduction)
    result = Image.new("RGBA" if keep_alpha else "RGB", size)
    for top, strip in _strips(image, reduction):
        colours, alpha = _colours_and_alpha(strip, span)
        if alpha is None:
            shown = converted(colours.reduce(reduction))
        elif keep_alpha:
            shown = Image.merge("RGBA", (*converted(colours).split(), alpha.convert("L")))
            shown = shown.reduce(reduction)
        else:
            shown = Image.new("RGB", strip.size, background)
            shown.paste(converted(colours), mask=alpha)
            shown = shown.reduce(reduction)
        result.paste(shown, (0, top // reduction))
    return result


def colours_revised_in(image: Image.Image) -> int:
    """Reader 1 was the first to choose a background, and to know colour spaces by number."""
    return int(image.has_transparency_data or _colour_space(image) is not None)


@lru_cache(maxsize=16)
def is_srgb(profile: bytes) -> bool:
    """Whether applying it changes nothing. Some wider spaces have sRGB in their name."""
    levels = np.linspace(0, 255, 9).astype(np.uint8)
    colours = np.stack(np.meshgrid(levels, levels, levels), axis=-1).reshape(9, 81, 3)
    shown = np.asarray(_managed(Image.fromarray(colours), profile), int)
    return bool(np.abs(shown - colours).max() <= 1)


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


def _background(image: Image.Image, span: tuple[float, float] | None) -> str:
    """White, unless most of the picture's outline is white too, and would vanish."""
    import cv2

    size = min(image.width, _OUTLINE_SIDE), min(image.height, _OUTLINE_SIDE)
    colours, alpha = _colours_and_alpha(image.resize(size, Image.Resampling.NEAREST), span)
    if alpha is None or alpha.getextrema()[0] == 255:
        return "white"
    opacity = np.asarray(alpha.convert("L"), np.int16)
    inked = (reduce(np.minimum, map(np.asarray, colours.split())) < _PALE) & (opacity > 0)
    # A white fringe, as GIFs have, is no loss if there is colour just inside it.
    pale = cv2.dilate(inked.view(np.uint8), np.ones((5, 5), np.uint8)) == 0
    outline = vanishing = 0
    for across, is_pale in ((opacity, pale), (opacity.T, pale.T)):
        steps = across[1:] - across[:-1]
        inner_is_pale = np.where(steps > 0, is_pale[1:], is_pale[:-1])
        outline += np.abs(steps).sum()
        vanishing += np.abs(steps[inner_is_pale]).sum()
    return _DARK if 2 * vanishing > outline else "white"


def _profile(image: Image.Image) -> bytes | None:
    profile = image.info.get("icc_profile")
    return profile if isinstance(profile, bytes) else None


def _colour_space(image: Image.Image) -> ColourSpace | None:
    """The numbered colour space to convert from. A profile comes first, but cannot describe HDR."""
    space, profile = image.info.get("colour_space"), _profile(image)
    if codes := image.info.get("nclx_profile"):  # As the HEIF plug-in reports it.
        space = ColourSpace.coded(codes["color_primaries"], codes["transfer_characteristics"])
    if profile and not (space and space.is_hdr):
        tag = re.search(rb"cicp\0{4}([\x01\x09\x0c])([\x10\x12])\0", profile)
        return ColourSpace.coded(tag[1][0], tag[2][0]) if tag else None
    return None if space == ColourSpace() else space


def _brightest(image: Image.Image, span: tuple[float, float] | None) -> int:
    return max(
        int(np.asarray(_colours_and_alpha(strip, span)[0]).max()) for _, strip in _strips(image, 1)
    )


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
