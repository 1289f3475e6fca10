"""From files to upright sRGB arrays, and from folders to files."""

from typing import TYPE_CHECKING

from comosearch.common.lazy import lazy_names

if TYPE_CHECKING:
    from comosearch.images.frames import MAX_FRAMES as MAX_FRAMES
    from comosearch.images.frames import load_frames as load_frames
    from comosearch.images.pixel_limit import MAX_PIXELS as MAX_PIXELS
    from comosearch.images.reading import READER as READER
    from comosearch.images.reading import Header as Header
    from comosearch.images.reading import Source as Source
    from comosearch.images.reading import load_image as load_image
    from comosearch.images.reading import load_picture as load_picture
    from comosearch.images.reading import read_header as read_header
    from comosearch.images.rendering import Picture as Picture
    from comosearch.images.rendering import Region as Region
    from comosearch.images.sources import pixels_of as pixels_of
    from comosearch.images.sources import several_pictures as several_pictures
    from comosearch.images.thumbnails import thumbnail as thumbnail
    from comosearch.images.walking import find_images as find_images

__all__, __getattr__ = lazy_names(
    {
        "comosearch.images.pixel_limit": "MAX_PIXELS",
        "comosearch.images.frames": "MAX_FRAMES load_frames",
        "comosearch.images.reading": "READER Header Source load_image load_picture read_header",
        "comosearch.images.rendering": "Picture Region",
        "comosearch.images.sources": "pixels_of several_pictures",
        "comosearch.images.thumbnails": "thumbnail",
        "comosearch.images.walking": "find_images",
    }
)

READER = 1
"""Grows when reading gives other facts or frames for a file. Format 1 stored reader 0's."""
