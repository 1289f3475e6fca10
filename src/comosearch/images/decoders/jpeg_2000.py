"""JPEG 2000, as a JP2 file or a bare codestream."""

from contextlib import suppress
from typing import IO

from PIL import Image
from PIL.Jpeg2KImagePlugin import Jpeg2KImageFile

from comosearch.images.decoders.base import Decoder
from comosearch.images.decoders.boxes import boxes, boxes_by_kind
from comosearch.images.decoders.pillow import require_feature
from comosearch.images.metadata import Metadata, block_metadata

_EXIF_UUID = b"JpgTiffExif->JP2"
_XMP_UUID = bytes.fromhex("be7acfcb97a942e89c71999491e3afac")
_USUAL_LEVELS = 5


class Jpeg2000(Decoder):
    format = "JPEG2000"

    def __init__(self, file: IO[bytes]) -> None:
        require_feature("jpg_2000")
        image = Jpeg2KImageFile(file)
        self._file, self.stored_size, self._profile = file, image.size, None
        notes = {}
        if image.codec == "jp2":
            notes = {box.read(file, 16): box for box in boxes(file) if box.kind == b"uuid"}
            colour = boxes_by_kind(file, boxes_by_kind(file)[b"jp2h"]).get(b"colr")
            if colour and (content := colour.read(file)).startswith((b"\2", b"\3")):
                self._profile = content[3:]
        exif, xmp = (
            notes[uuid].read(file)[16:] if uuid in notes else b""
            for uuid in (_EXIF_UUID, _XMP_UUID)
        )
        self._metadata = block_metadata(exif, xmp)
        self.orientation = self._metadata.orientation

    @property
    def pixels_held(self) -> int:
        return 5 * super().pixels_held  # OpenJPEG takes four bytes for every sample.

    def decode(self) -> Image.Image:
        for halvings in range(min(int(self._spare).bit_length() - 1, _USUAL_LEVELS), 0, -1):
            # Pillow rounds a halved size to the nearest pixel, and fails unless that is upwards.
            step = 1 << halvings
            if all(-side % step <= step // 2 for side in self.stored_size):
                with suppress(OSError):  # The file may have fewer levels.
                    return self._decode(halvings)
                break
        return self._decode(0)

    def metadata(self) -> Metadata:
        return self._metadata

    def _decode(self, halvings: int) -> Image.Image:
        self._file.seek(0)
        image = Jpeg2KImageFile(self._file)
        image.reduce = halvings
        image.load()
        image.reduce = 0  # Until then, the number hides the method of the same name.
        image.info["icc_profile"] = self._profile
        return image
