"""Standard output and error that outlive their reader, as in `como search … | head -1`."""

import errno
import io
import os
import sys
from typing import Any, TextIO

_NO_READER = (errno.EPIPE, errno.EINVAL)  # The second is Windows' way to say so.


class _Pipe(io.FileIO):
    """Drops what nobody reads any more, so that a command still finishes its job."""

    has_reader = True

    def write(self, data: Any, /) -> int:
        if self.has_reader:
            try:
                return super().write(data)
            except OSError as error:
                self.has_reader = False  # A full disk is reported once, and not again at exit.
                if error.errno not in _NO_READER:
                    raise
        return len(data)


def prepare_streams() -> None:
    """Make printing safe, whatever the text and whoever listens."""
    sys.stdout, sys.stderr = _prepared(sys.stdout), _prepared(sys.stderr)


def reader_has_left() -> bool:
    """Whether results go unread, so that a command that only prints may as well stop."""
    pipe = getattr(getattr(sys.stdout, "buffer", None), "raw", None)
    return isinstance(pipe, _Pipe) and not pipe.has_reader


def _prepared(stream: Any) -> TextIO:
    if stream is None:  # It was closed before we started.
        return open(os.devnull, "w", errors="backslashreplace")
    if stream.isatty() or stream not in (sys.__stdout__, sys.__stderr__):
        stream.reconfigure(errors="backslashreplace")
        return stream
    pipe = io.BufferedWriter(_Pipe(stream.fileno(), "w", closefd=False))
    return io.TextIOWrapper(pipe, stream.encoding, "backslashreplace", line_buffering=True)
