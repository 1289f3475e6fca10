"""Model files: named arrays and JSON settings in a NumPy .npz archive, never a pickle."""

import json
import zipfile
from io import BytesIO
from pathlib import Path
from typing import IO, Any

import numpy as np

from comosearch.common.errors import InputError
from comosearch.common.files import PathLike

_SETTINGS = "settings.json"


def write_archive(file: IO[bytes], settings: dict[str, Any], arrays: dict[str, np.ndarray]) -> None:
    """Write an archive. The same content always gives the same bytes."""
    with zipfile.ZipFile(file, "w") as archive:
        # A bare ZipInfo has a fixed date.
        archive.writestr(zipfile.ZipInfo(_SETTINGS), json.dumps(settings, indent=1))
        for name, array in arrays.items():
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                np.save(member, np.asarray(array, order="C"), allow_pickle=False)


def read_archive(source: PathLike | bytes) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """Read what `write_archive` wrote, from a path or from the file's bytes."""
    file = BytesIO(source) if isinstance(source, bytes) else Path(source).expanduser()
    try:
        with zipfile.ZipFile(file) as archive:
            return dict(json.loads(archive.read(_SETTINGS))), {
                name.removesuffix(".npy"): np.load(BytesIO(archive.read(name)), allow_pickle=False)
                for name in archive.namelist()
                if name != _SETTINGS
            }
    except (zipfile.BadZipFile, KeyError, ValueError, TypeError, EOFError) as error:
        name = "The model" if isinstance(source, bytes) else source
        raise InputError(f"{name} is not a como model file, or is damaged.") from error
