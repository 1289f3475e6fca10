"""A cache's file: named arrays, read by mapping, under a name that ends in their checksum."""

import json
import mmap
import os
from contextlib import suppress
from pathlib import Path

import numpy as np
from xxhash import xxh3_64

from comosearch.common.files import replacing

SUFFIX = ".faiss"
_ALIGNMENT = 64
_LENGTH_BYTES = 8
_ALWAYS_CHECKED = 32_000_000

Arrays = dict[str, np.ndarray]


def write_cache(folder: Path, stem: str, arrays: Arrays) -> Path:
    header = json.dumps({name: (a.dtype.str, a.shape) for name, a in arrays.items()}).encode()
    start = np.frombuffer(len(header).to_bytes(_LENGTH_BYTES, "little") + header, np.uint8)
    pieces = [np.ascontiguousarray(a).reshape(-1).view(np.uint8) for a in (start, *arrays.values())]
    padded = [part for piece in pieces for part in (piece.data, bytes(-piece.size % _ALIGNMENT))]
    checksum = xxh3_64(stem.encode())
    for part in padded:
        checksum.update(part)
    path = folder / f"{stem}-{checksum.hexdigest()}{SUFFIX}"
    with replacing(path, mode=0o600) as file:
        file.writelines(padded)
    _seal(path)
    return path


def read_cache(path: Path) -> Arrays | None:
    """The arrays, unless the file is damaged or has another's name."""
    stem, _, expected = path.stem.rpartition("-")
    try:
        with path.open("rb") as file:
            status = os.fstat(file.fileno())
            # A mapped file cannot be deleted on Windows, and one that is cut short kills a reader.
            is_small = status.st_size <= _ALWAYS_CHECKED
            content = (
                file.read() if is_small else mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
            )
        if is_small or status.st_mtime != _sealed_time(path):
            (checksum := xxh3_64(stem.encode())).update(content)
            if checksum.hexdigest() != expected:
                return None
            _seal(path)
        end = _LENGTH_BYTES + int.from_bytes(content[:_LENGTH_BYTES], "little")
        arrays = {}
        for name, (dtype, shape) in json.loads(content[_LENGTH_BYTES:end]).items():
            start = end + -end % _ALIGNMENT
            arrays[name] = np.frombuffer(content, dtype, int(np.prod(shape)), start).reshape(shape)
            end = start + arrays[name].nbytes
    except (OSError, ValueError):
        return None
    return arrays


def _seal(path: Path) -> None:
    """Give a large file a date that any write to it changes, to spare checking gigabytes."""
    with suppress(OSError):
        if path.stat().st_size > _ALWAYS_CHECKED:
            os.utime(path, (_sealed_time(path),) * 2)


def _sealed_time(path: Path) -> int:
    """An even second, as every file system can keep, of the 1990s."""
    return (
        632_000_000 + xxh3_64(f"{path.name} {path.stat().st_size}".encode()).intdigest() % 10**8 * 2
    )
