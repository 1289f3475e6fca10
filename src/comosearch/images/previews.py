"""The folders in which photo managers keep previews, known by their place in the layout."""

import os
import re
from glob import iglob

# Matched against the end of a folder's path, in lower case and with forward slashes.
_LAYOUTS = {
    "Apple Photos": r"\.((migrated)?(photos?|ap)library)(/scopes/[^/]+)?"
    r"/(resources|private|previews|thumbnails)",
    "iPhoto": r"/ipod photo cache",
    "Lightroom": r"\.(lrdata|lrcat-data)|\.lrlibrary/[^/]+/(previews|proxies|thumbnails)",
    "Capture One": r"(/captureone|\.cocatalog)/cache",
    "Adobe Bridge": r"/adobe/bridge[^/]*/cache",
    "darktable": r"/darktable/mipmaps-[0-9a-f]+\.d",
    "Shotwell": r"/shotwell/thumbs",
    "Nextcloud": r"/appdata_[0-9a-z]{10,}/preview",
    "Piwigo": r"/_data/i",
    "Synology": r"/@eadir",
    "QNAP": r"/@__thumb",
    "thumbnails": r"/thumbnails",
}
_PATTERNS = {program: re.compile(f"(?:{layout})$") for program, layout in _LAYOUTS.items()}


def preview_maker(folder: str) -> str | None:
    """The program that fills this folder with its previews, if one does."""
    spelling = folder.replace(os.sep, "/").lower()
    if spelling.endswith("/thumbs") and _is_immichs(folder):
        return "immich"
    if spelling.endswith("/sidecar") and _beside(folder, "cache") and _beside(folder, "config"):
        return "PhotoPrism"
    return next((name for name, pattern in _PATTERNS.items() if pattern.search(spelling)), None)


def _is_immichs(thumbs: str) -> bool:
    if os.path.exists(os.path.join(thumbs, ".immich")) or _beside(thumbs, "encoded-video"):
        return True
    # Each user's previews are spread over two levels, by the first four digits of their ids.
    shards = iglob(os.path.join("*", *["[0-9a-f][0-9a-f]"] * 2, ""), root_dir=thumbs)
    return (_beside(thumbs, "library") or _beside(thumbs, "upload")) and any(shards)


def _beside(folder: str, name: str) -> bool:
    return os.path.isdir(os.path.join(os.path.dirname(folder), name))
