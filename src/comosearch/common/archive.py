"""Model files: named arrays and JSON settings in a NumPy .npz archive, never a pickle."""

import json
import zipfile
import zlib
from io import BytesIO
from tokenize import TokenError
from typing import IO, Any

import numpy as np

from comosearch.common.errors import InputError
from comosearch.common.files import PathLike, expanded

_SETTINGS = "settings.json"
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, KeyError, TypeError, ValueError),
    RuntimeError,  # Settings that are nested too deep, or a member that is encrypted.
    *(MemoryError, OverflowError, SyntaxError, TokenError),  # From an array's header.
)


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
    file = BytesIO(source) if isinstance(source, bytes) else expanded(source)
    try:
        with zipfile.ZipFile(file) as archive:
            return dict(json.loads(archive.read(_SETTINGS))), {
                name.removesuffix(".npy"): np.lib.format.read_array(BytesIO(archive.read(name)))
                for name in archive.namelist()
                if name != _SETTINGS
            }
    except _DAMAGE as error:
        name = "The model" if isinstance(source, bytes) else source
        raise InputError(f"{name} is not a como model file, or is damaged.") from error
