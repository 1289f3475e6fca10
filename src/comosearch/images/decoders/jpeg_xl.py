"""JPEG XL, through imagecodecs and libjxl."""

from bisect import bisect_left
from contextlib import suppress
from functools import cached_property
from io import BytesIO
from typing import IO

import numpy as np
from PIL import Image

from comosearch.images.colours import to_8_bits
from comosearch.images.decoders.base import Decoder, library, require_formats_extra
from comosearch.images.decoders.boxes import boxes, boxes_by_kind
from comosearch.images.decoders.jpeg_xl_header import CodestreamHeader
from comosearch.images.decoders.pillow import Jpeg
from comosearch.images.metadata import Metadata, block_metadata

_HEADER_BYTES = 4096
_LONGEST_NOTE = 4 << 20
_MOST_PIXELS_KEPT = 30_000_000


class JpegXl(Decoder):
    format = "JXL"

    def __init__(self, file: IO[bytes]) -> None:
        require_formats_extra("imagecodecs")
        self._codecs = library("imagecodecs")
        self._file, self._frame, self._boxes = file, 0, {}
        start = file.read(_HEADER_BYTES)
        if not start.startswith(b"\xff\x0a"):
            self._boxes = boxes_by_kind(file)
            start = self._start_of_codestream()
        self._header = header = CodestreamHeader(start)
        self.stored_size, self.orientation = header.size, header.orientation
        self.animated = header.animated
        unmanaged = header.needs_profile and b"jbrd" not in self._boxes
        self.partial = header.has_hidden_channels or unmanaged

    @property
    def pixels_held(self) -> int:
        return (4 + len(self._header.extra_channels)) * super().pixels_held  # A float a sample.

    def count_frames(self) -> int:
        return self._frame_count if self.animated else 1

    def seek(self, frame: int) -> None:
        self._frame = frame

    def decode(self) -> Image.Image:
        if b"jbrd" in self._boxes and (jpeg := self._original_jpeg()):
            jpeg.draft(self._spare)
            return jpeg.decode()
        # Going to a frame means decoding all that it builds on, so short films are kept whole.
        if self._frame and self._frame_count * super().pixels_held <= _MOST_PIXELS_KEPT:
            samples = self._film[self._frame]
        else:
            samples = self._samples(self._frame)
        if samples.shape[:2] != self.stored_size[::-1]:  # Grey, followed by other planes.
            samples = samples[0]
        white = 1 if samples.dtype.kind == "f" else 2**self._header.bits - 1
        if white != 255:
            strips = np.array_split(samples, 1 + samples.size // 4_000_000)
            samples = np.concatenate([to_8_bits(strip, (0, white)) for strip in strips])
        image = Image.fromarray(samples)
        if self._header.premultiplied and (mode := image.mode) in ("LA", "RGBA"):
            image = Image.merge(mode[:-1] + "a", image.split()).convert(mode)
        image.info["colour_space"] = self._header.colour_space
        return image

    def metadata(self) -> Metadata:
        notes = {}
        for box in boxes(self._file) if self._boxes else ():
            if box.kind in (b"Exif", b"xml "):
                notes[box.kind] = box.read(self._file)
            elif box.kind == b"brob":
                packed = box.read(self._file)
                with suppress(RuntimeError):
                    notes[packed[:4]] = self._codecs.brotli_decode(packed[4:], out=_LONGEST_NOTE)
        exif = notes.get(b"Exif", b"")
        return block_metadata(exif[4 + int.from_bytes(exif[:4]) :], notes.get(b"xml ", b""))

    def _start_of_codestream(self) -> bytes:
        start = b""
        for box in boxes(self._file):
            if box.kind in (b"jxlc", b"jxlp") and len(start) < _HEADER_BYTES:
                start += box.read(self._file, _HEADER_BYTES)[4 * (box.kind == b"jxlp") :]
        return start

    def _original_jpeg(self) -> Jpeg | None:
        """The JPEG that was packed into this file, with its colour profile."""
        try:
            jpeg = Jpeg(BytesIO(self._codecs.jpegxl_decode_jpeg(self._content, numthreads=1)))
        except (RuntimeError, ValueError):  # Its metadata has been edited since.
            return None
        return jpeg if jpeg.stored_size == self.stored_size else None

    def _samples(self, frame: int | None, out: np.ndarray | None = None) -> np.ndarray:
        return self._codecs.jpegxl_decode(self._content, frame, keeporientation=True, out=out)

    @cached_property
    def _content(self) -> bytes:
        self._file.seek(0)
        return self._file.read()

    @cached_property
    def _film(self) -> np.ndarray:
        return self._samples(None)

    @cached_property
    def _frame_count(self) -> int:
        """No header holds it. Past the last frame, the decoder leaves its output untouched."""
        out = self._samples(0)
        written = out.reshape(-1).view(np.uint8)[:4096]
        noise = np.random.default_rng(0).integers(256, size=len(written), dtype=np.uint8)

        def is_past_the_end(frame: int) -> bool:
            written[:] = noise
            self._samples(frame, out)
            return np.array_equal(written, noise)

        bound = 1
        while not is_past_the_end(bound):
            bound *= 2
        return bisect_left(range(bound), True, lo=bound // 2, key=is_past_the_end)
