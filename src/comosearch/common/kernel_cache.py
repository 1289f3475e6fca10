"""Keeping Numba's disk cache honest: it never runs old or damaged code, and never stops a run.

Numba notices a change only to a kernel's own file, although callees and constants from other files
are compiled into it, and it trusts whatever it finds on the disk.
"""

import logging
import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
import xxhash
from numba.core.compiler_lock import global_compiler_lock

from comosearch.common.shortcuts import jit
from comosearch.common.work import before_first_compile

_PACKAGES = Path(__file__).parents[2]
_IMPORT = re.compile(rb"^ *(?:from|import) (comosearch[\w.]*)(?: import (\([^)]*\)|.*))?", re.M)
_PATIENCE = 10  # Seconds.


def cached_kernel(function: Callable[..., Any], **options: Any) -> Any:
    """`numba.njit(cache=True)`, keyed on the function's module and all of ours that it imports."""
    source = Path(function.__code__.co_filename)
    family = f"{source.stem}.{function.__qualname__}__v"
    try:
        version = _version(source)
        function.__qualname__ += f"__v{version}"  # Numba names its files after this.
        kernel: Any = jit(function, is_step=False, cache=True, **options)
    except (OSError, RuntimeError):  # There is no source, or no folder that can be written.
        return jit(function, is_step=False, **options)
    if numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
        return kernel
    files, load_or_compile = _Files(Path(kernel.stats.cache_path), family, version), kernel.compile

    def compile_checked(signature: Any) -> Any:
        with global_compiler_lock, files.checked():
            misses = kernel.stats.cache_misses.total()
            try:
                return load_or_compile(signature)
            except numba.NumbaError:
                raise
            except Exception:  # A file that would not load, or a full disk.
                files.discard()
                return load_or_compile(signature)
            finally:
                if kernel.stats.cache_misses.total() > misses:
                    files.seal()

    kernel.compile = compile_checked
    return kernel


class _Files:
    """One kernel's files in the cache, and a checksum of them that is written last."""

    def __init__(self, folder: Path, family: str, version: str) -> None:
        self._folder, self._family = folder, family
        self._checksum = folder / f"{family}{version}.sum"
        self._is_checked = False

    @contextmanager
    def checked(self) -> Iterator[None]:
        """Whole or gone. A process that is writing them is waited for, and others wait in turn."""
        with ExitStack() as stack:
            if not self._is_checked and not self._are_whole():
                from filelock import FileLock

                _announce_compiling()
                with suppress(OSError, NotImplementedError):
                    stack.enter_context(FileLock(self._folder / f".{self._family}", _PATIENCE))
                if not self._are_whole():
                    self.discard()
            self._is_checked = True
            yield

    def seal(self) -> None:
        with suppress(OSError):
            self._checksum.write_bytes(self._digest())

    def discard(self) -> None:
        """Those of earlier versions go too."""
        for file in self._listed():
            with suppress(OSError):
                file.unlink()

    def _are_whole(self) -> bool:
        try:
            return self._checksum.read_bytes() == self._digest()
        except OSError:
            return False

    def _digest(self) -> bytes:
        code = (file for file in self._listed() if file.suffix in (".nbi", ".nbc"))
        return xxhash.xxh3_64_digest(b"".join(map(Path.read_bytes, code)))

    def _listed(self) -> list[Path]:
        return sorted(self._folder.glob(f"{self._family}*"))


@cache
def _announce_compiling() -> None:
    logging.getLogger("comosearch").info("Compiling for this processor. Later runs skip this.")
    for hook in before_first_compile:
        hook()


@cache
def _version(source: Path) -> str:
    reached, waiting = set(), {source}
    while waiting:
        reached.add(file := waiting.pop())
        waiting |= _read(file)[1] - reached
    return xxhash.xxh32_hexdigest(b"".join(_read(file)[0] for file in sorted(reached)))


@cache
def _read(source: Path) -> tuple[bytes, set[Path]]:
    """A module's digest, and the files of this package that it imports."""
    text = source.read_bytes()
    files = set()
    for module, names in _IMPORT.findall(text):
        place = _PACKAGES.joinpath(*module.decode().split("."))
        if place.is_dir():
            files |= {place / f"{name}.py" for name in ["__init__", *_words(names)]}
        else:
            files.add(place.with_suffix(".py"))
    return xxhash.xxh3_64_digest(text), set(filter(Path.is_file, files))


def _words(text: bytes) -> list[str]:
    return re.findall(r"\w+", text.decode())
