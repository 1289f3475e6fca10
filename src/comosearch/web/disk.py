"""Looking through this machine's folders, to choose some."""

import os
import string
from contextlib import suppress
from glob import glob
from typing import Any

import platformdirs

from comosearch.common.errors import InputError
from comosearch.common.paths import canonical, lineage
from comosearch.common.text import folded
from comosearch.images.suffixes import IMAGE_SUFFIXES
from comosearch.web.answers import folder_json


def existing_folder(typed: str) -> str:
    """Windows' "Copy as path" puts quotes around it."""
    for path in (typed, typed.strip().strip("\"'")):
        if os.path.isdir(expanded := os.path.expanduser(path)) and os.path.isabs(expanded):
            return canonical(path)
    raise InputError(f"There is no folder {typed}. Give a whole path, such as ~/Pictures.")


def listing(typed: str) -> dict[str, Any]:
    folder, folders, pictures = existing_folder(typed), [], 0
    try:
        with os.scandir(folder) as entries:
            for entry in (entry for entry in entries if not entry.name.startswith(".")):
                if os.path.isdir(entry):
                    folders.append(entry.path)
                else:
                    pictures += entry.name.lower().endswith(IMAGE_SUFFIXES)
    except OSError as error:
        raise InputError(f"Cannot read {folder}: {error.strerror}.") from error
    return {
        "trail": [folder_json(path) for path in lineage(folder)][::-1],
        "folders": [folder_json(path) for path in sorted(folders, key=folded)],
        "pictures": pictures,
    }


def usual_places() -> dict[str, Any]:
    places = [
        platformdirs.user_pictures_dir(),
        platformdirs.user_desktop_dir(),
        platformdirs.user_downloads_dir(),
        platformdirs.user_documents_dir(),
        os.path.expanduser("~"),
        *_drives(),
    ]
    found = dict.fromkeys(canonical(path) for path in places if os.path.isdir(path))
    return {"trail": [], "folders": list(map(folder_json, found)), "pictures": 0}


def _drives() -> list[str]:
    if os.name == "nt":
        return [f"{letter}:\\" for letter in string.ascii_uppercase]
    patterns = ("/Volumes/*", "/media/*", "/media/*/*", "/run/media/*/*", "/mnt/*")
    return [*sorted(path for each in patterns for path in glob(each) if os.path.ismount(path)), "/"]


def has_files(folder: str) -> bool:
    """A drive that is away leaves no folder, or an empty one."""
    with suppress(OSError), os.scandir(folder) as entries:
        return any(entries)
    return False
