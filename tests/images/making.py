"""Files of the kinds that Pillow cannot write, and ways to compare pictures."""

import struct
from io import BytesIO

import numpy as np
import tifffile
from PIL import Image

from tests.support import photo

PHOTO = photo("chelsea.png")[:, :450]
TAKEN = "2019:06:30 18:45:12"
# From XYZ to the sensor's colours, which are sRGB's here.
_MATRIX = (32406, -15372, -4986, -9689, 18758, 415, 557, -2040, 10570)


def encoded(image, format, **options):
    file = BytesIO()
    (Image.fromarray(image) if isinstance(image, np.ndarray) else image).save(
        file, format, **options
    )
    return file.getvalue()


def difference(first, second):
    assert first.shape == second.shape
    return np.abs(first.astype(int) - second).mean()


def linear(rgb):
    signal = rgb / 255
    return np.where(signal <= 0.04045, signal / 12.92, ((signal + 0.055) / 1.055) ** 2.4)


def exif_block(taken=TAKEN, orientation=1):
    exif = Image.Exif()
    exif.update({271: "Acme", 272: "Box 2", 274: orientation})
    exif.get_ifd(0x8769)[36867] = taken
    return exif.tobytes()


def box(kind, content):
    return struct.pack(">I4s", len(content) + 8, kind) + content


def dng(rgb, preview=None, *, orientation=1, jpeg=True, marked=True):
    """A Bayer mosaic of `rgb`. As cameras do, a preview comes first, with the mosaic under it."""
    light = (linear(rgb) * 65535).astype(np.uint16)
    mosaic = light[..., 1].copy()
    mosaic[::2, ::2], mosaic[1::2, 1::2] = light[::2, ::2, 0], light[1::2, 1::2, 2]
    pattern = [(33421, "H", 2, (2, 2)), (33422, "B", 4, (0, 1, 1, 2))]
    tags = [
        *((271, "s", 0, "Acme"), (272, "s", 0, "Box 2"), (274, "H", 1, orientation)),
        (36867, "s", 0, TAKEN),
        (50721, "2i", 9, [part for value in _MATRIX for part in (value, 10000)]),
        (50728, "2I", 3, (1, 1) * 3),
        *[(50706, "B", 4, (1, 4, 0, 0))] * marked,
    ]
    file = BytesIO()
    with tifffile.TiffWriter(file) as writer:
        if preview is not None:
            packing = {"compression": "jpeg", "rowsperstrip": len(preview)} if jpeg else {}
            writer.write(preview, subfiletype=1, subifds=1, extratags=tags, **packing)
            tags = []
        writer.write(mosaic, photometric="cfa", extratags=pattern + tags, metadata=None)
    return file.getvalue()


def psd(planes, mode=3, *, packed=False, large=False, transparent=False, resources=()):
    """A Photoshop document whose merged picture is `planes`: channels, then rows."""
    import imagecodecs

    count, height, width = planes.shape
    length = ">Q" if large else ">I"
    blocks = b"".join(
        b"8BIM" + struct.pack(">HHI", kind, 0, len(data)) + data + bytes(len(data) % 2)
        for kind, data in resources
    )
    layers = struct.pack(length, 2) + struct.pack(">h", -1 if transparent else 1)
    rows = [row.astype(row.dtype.newbyteorder(">")).tobytes() for row in planes.reshape(-1, width)]
    if packed:
        rows = [imagecodecs.packbits_encode(row) for row in rows]
        rows.insert(0, np.array([len(row) for row in rows], ">u4" if large else ">u2").tobytes())
    return b"".join(
        [
            struct.pack(">4sH6xHII", b"8BPS", 1 + large, count, height, width),
            struct.pack(">HHII", 8 * planes.itemsize, mode, 0, len(blocks)) + blocks,
            struct.pack(length, len(layers)) + layers + struct.pack(">H", packed),
            *rows,
        ]
    )
