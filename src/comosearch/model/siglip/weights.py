"""Fetching the published weights, checking them, and converting them once into the user's cache."""

import hashlib
import io
import json
import logging
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import filelock
import platformdirs
import xxhash

from comosearch.common.errors import ComoError, InputError, require_extra
from comosearch.common.files import PathLike, expanded, replacing
from comosearch.common.work import Progress, no_progress, tracked

REPOSITORY = "google/siglip-base-patch16-224"
COMMIT = "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed"
REVISION = 1
"""Grows when a change to the graphs gives other embeddings."""

PICTURE_GRAPH, TEXT_GRAPH, VOCABULARY = "picture.onnx", "text.onnx", "spiece.model"

_CHECKPOINT = "model.safetensors"
_CHECKSUMS = "checksums.json"
_MEGABYTE = 10**6


class _Published(NamedTuple):
    size: int
    sha256: str


_PUBLISHED = {
    VOCABULARY: _Published(
        798_330, "1e5036bed065526c3c212dfbe288752391797c4bb1a284aa18c9a0b23fcaf8ec"
    ),
    _CHECKPOINT: _Published(
        812_672_320, "2c63cb7d1f2e95ba501893cbb8faeb4ea9a3af295498d35097126228659c2af8"
    ),
}
DOWNLOAD_MEGABYTES = round(sum(file.size for file in _PUBLISHED.values()) / _MEGABYTE)


def cache_folder() -> Path:
    """Where the converted weights are kept: under COMO_CACHE, or in the user's cache."""
    root = os.environ.get("COMO_CACHE") or platformdirs.user_cache_path("como-search", False)
    return expanded(root) / f"siglip-{REVISION}"


def require_runtime() -> None:
    """Say how to install the `semantic` extra, if it is missing."""
    modules = ("onnxruntime", "onnx", "huggingface_hub", "safetensors", "sentencepiece")
    require_extra("semantic", *modules)


def is_prepared(*names: str) -> bool:
    """Whether the converted files, or those that are named, are in the cache and whole."""
    folder = cache_folder()
    try:
        checksums = json.loads((folder / _CHECKSUMS).read_bytes())
        return all(
            _digest(folder / name, xxhash.xxh3_128) == checksums[name]
            for name in names or (PICTURE_GRAPH, TEXT_GRAPH, VOCABULARY)
        )
    except (OSError, ValueError, LookupError, TypeError):
        return False


def prepare(source: PathLike | None = None, progress: Progress = no_progress) -> Path:
    """Make the weights ready for use, unless they are, and return their folder.

    They come from the model hub, or from a `source` folder that holds model.safetensors and
    spiece.model. Nothing else in the package uses the network.
    """
    require_runtime()
    folder = cache_folder()
    if not is_prepared():
        folder.mkdir(parents=True, exist_ok=True)
        with filelock.FileLock(folder / ".lock"):
            if not is_prepared():  # Another process may have done it meanwhile.
                files = {name: _obtain(name, source, progress) for name in _PUBLISHED}
                _convert(files, folder, progress)
    return folder


def prepared_file(name: str) -> Path:
    """The path of one converted file."""
    require_runtime()
    return (cache_folder() if is_prepared(name) else prepare()) / name


def _obtain(name: str, source: PathLike | None, progress: Progress) -> Path:
    path = _download(name, progress) if source is None else expanded(source) / name
    if not path.is_file():
        raise InputError(f"{source} has no {name}. It should hold the files of {REPOSITORY}.")
    if _digest(path, "sha256") != _PUBLISHED[name].sha256:
        raise InputError(
            f"{path.resolve()} is damaged or incomplete, or is not the {name} of {REPOSITORY}: "
            "its digest is wrong. Delete it, and download it again."
        )
    return path


def _download(name: str, progress: Progress) -> Path:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache
    from tqdm import tqdm

    if isinstance(cached := try_to_load_from_cache(REPOSITORY, name, revision=COMMIT), str):
        return Path(cached)
    if name == _CHECKPOINT:
        notice = "Downloading %s (%d MB) from the model hub. This happens once."
        logging.getLogger(__name__).warning(notice, REPOSITORY, DOWNLOAD_MEGABYTES)
    task = f"Downloading the semantic model ({DOWNLOAD_MEGABYTES} MB)"
    megabytes = -(-_PUBLISHED[name].size // _MEGABYTE)
    stops: list[Exception] = []

    class Bar(tqdm):
        def __init__(self, **options: Any) -> None:
            super().__init__(initial=options.get("initial", 0), file=io.StringIO(), disable=False)

        def display(self, *_: Any, **__: Any) -> None:
            try:
                if name == _CHECKPOINT and not stops:
                    progress(task, min(int(self.n) // _MEGABYTE, megabytes), megabytes)
            except Exception as stop:  # A caller's way to cancel, which is no fault of the network.
                stops.append(stop)
                raise

    bar = None if progress is no_progress else Bar  # The hub draws its own if nobody else does.
    try:
        return Path(hf_hub_download(REPOSITORY, name, revision=COMMIT, token=False, tqdm_class=bar))
    except Exception as error:  # The hub's transports each have errors of their own.
        if stops:
            raise stops[0] from None
        cause = error.strerror if isinstance(error, OSError) else None
        raise ComoError(
            f"The semantic model ({DOWNLOAD_MEGABYTES} MB) could not be downloaded"
            f"{f' ({cause})' if cause else ''}. Connect to the internet and try again. Or, on "
            f"another machine, save {' and '.join(_PUBLISHED)} from "
            f"https://huggingface.co/{REPOSITORY} in a folder, bring it here, and run "
            "`como weights FOLDER`."
        ) from error


def _convert(files: dict[str, Path], folder: Path, progress: Progress) -> None:
    from safetensors import safe_open

    from comosearch.model.siglip.graphs import picture_graph, text_graph

    for left_over in folder.glob(".*.partial"):  # Of a conversion that was killed.
        with suppress(OSError):
            left_over.unlink()
    checksums = {}
    with safe_open(files[_CHECKPOINT], "numpy") as checkpoint:
        makers: dict[str, Callable[[], bytes]] = {
            PICTURE_GRAPH: lambda: picture_graph(checkpoint.get_tensor),
            TEXT_GRAPH: lambda: text_graph(checkpoint.get_tensor),
            VOCABULARY: files[VOCABULARY].read_bytes,
        }
        for name in tracked(makers, "Converting the semantic model", len(makers), progress):
            content = makers[name]()
            checksums[name] = xxhash.xxh3_128_hexdigest(content)
            with replacing(folder / name) as file:
                file.write(content)
    with replacing(folder / _CHECKSUMS) as file:
        file.write(json.dumps(checksums).encode())


def _digest(path: Path, algorithm: Any) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, algorithm).hexdigest()
