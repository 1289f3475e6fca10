import csv
import os
import struct
import zlib
from io import BytesIO, StringIO

import cv2
import numpy as np
import pillow_heif
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageCms, ImageOps

from comosearch import ImageError, Index, load_image
from comosearch.images import load_picture, thumbnail
from tests.images.making import PHOTO, difference, encoded
from tests.support import painting, photo, save


def png_header(width, height):
    def chunk(content):
        return (
            struct.pack(">I", len(content) - 4) + content + struct.pack(">I", zlib.crc32(content))
        )

    header = chunk(b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT" + zlib.compress(b"\0" * 99))


def test_every_sample_format_indexes_at_its_size_and_pairs_agree(shared_data, tmp_path):
    folder = (shared_data / "formats").resolve()
    rows = list(csv.DictReader((folder / "MANIFEST.tsv").read_text().splitlines(), delimiter="\t"))
    with Index(tmp_path / "index") as index:
        report = index.add(folder)
        sizes = {entry.path: (entry.width, entry.height) for entry in index.entries()}
    assert (report.added, report.skipped) == (100, [])
    for row in rows:
        rgb = load_image(folder / row["path"])
        size = int(row["upright_width"]), int(row["upright_height"])
        assert sizes[str(folder / row["path"])] == rgb.shape[1::-1] == size
        if row["same_picture_as"]:
            other = load_image(folder / row["same_picture_as"])
            assert difference(rgb, other) < 16, row["path"]  # Some pairs are dithered or lossy.


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_no_cut_off_sample_loads_as_a_damaged_picture(shared_data):
    refused = 0
    for path in shared_data.glob("formats/*/*"):
        content = path.read_bytes()
        try:
            cut = load_picture(content[: len(content) * 6 // 10], 500).rgb
        except ImageError:
            refused += 1
        else:  # Only later frames or metadata were lost.
            assert difference(cut, load_picture(content, 500).rgb) == 0, path.name
    assert refused > 80


def test_a_channel_swapping_profile_is_applied(shared_data):
    top = load_image(shared_data / "formats/avif/colorspin_profile.avif")[60:140, 380:420]
    red, green, blue = top.mean(axis=(0, 1))
    assert red > 2 * max(green, blue)


@pytest.mark.parametrize("format", ["JPEG", "PNG", "TIFF", "WEBP", "AVIF", "GIF", "BMP", "PPM"])
def test_content_decides_the_format(tmp_path, format):
    (tmp_path / "misnamed.TXT").write_bytes(encoded(PHOTO, format))
    assert difference(load_image(tmp_path / "misnamed.TXT"), PHOTO) < 5


def test_heic_is_read():
    file = BytesIO()
    pillow_heif.from_pillow(Image.fromarray(PHOTO)).save(file, quality=90)
    assert difference(load_image(file.getvalue()), PHOTO) < 3


@pytest.mark.parametrize("format", ["JPEG", "PNG", "TIFF", "WEBP"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_orientation_is_applied_once(format, orientation):
    image = Image.fromarray(PHOTO)
    image.getexif()[274] = orientation
    content = encoded(image, format, exif=image.getexif())
    expected = np.asarray(ImageOps.exif_transpose(image))
    assert difference(load_image(content), expected) < 4
    reduced = load_picture(content, 100)
    assert (reduced.height, reduced.width) == expected.shape[:2]
    shrunk = cv2.resize(expected, reduced.rgb.shape[1::-1], interpolation=cv2.INTER_AREA)
    assert difference(reduced.rgb, shrunk) < 5
    part = load_picture(content, region=(30, 50, 120, 70))
    assert difference(part.rgb, expected[50:120, 30:150]) < 6


def test_cmyk_and_lab_become_srgb():
    image = Image.fromarray(PHOTO)
    assert difference(load_image(encoded(image.convert("CMYK"), "JPEG", quality=95)), PHOTO) < 3
    assert difference(load_image(encoded(image.convert("LAB"), "TIFF")), PHOTO) < 3


@pytest.mark.parametrize(
    "deepened",
    [
        lambda grey: grey.astype(np.uint16) * 257,
        lambda grey: grey.astype(np.uint16) << 4,
        lambda grey: grey.astype(np.uint16) << 2,
        lambda grey: grey.astype(np.float32) / 255,
        lambda grey: grey.astype(np.float32),
        lambda grey: grey.astype(np.int32) << 20,
    ],
)
def test_deep_samples_are_scaled_not_clipped(deepened):
    grey = photo("camera.png")[..., 0]
    assert difference(load_image(encoded(deepened(grey), "TIFF"))[..., 1], grey) < 1


@pytest.mark.parametrize(
    ("suffix", "scale"), [(".tif", np.float32(1 / 255)), (".png", np.uint16(257))]
)
def test_deep_colour_is_scaled(suffix, scale):
    content = cv2.imencode(suffix, PHOTO[..., ::-1] * scale, [cv2.IMWRITE_TIFF_COMPRESSION, 1])[1]
    assert difference(load_image(content.tobytes()), PHOTO) < 1


@pytest.mark.parametrize("format", ["PNG", "WEBP", "GIF", "TIFF"])
def test_transparency_lies_on_white(format):
    rgba = np.zeros((40, 40, 4), np.uint8)
    rgba[:20] = (200, 0, 0, 255)
    rgb = load_image(encoded(rgba, format, lossless=True))
    assert (rgb[0, 0].tolist(), rgb[-1, 0].tolist()) == ([200, 0, 0], [255, 255, 255])


@pytest.mark.parametrize("format", ["GIF", "TIFF", "WEBP", "PNG", "MPO"])
def test_the_first_frame_is_read(format):
    red, blue = (Image.new("RGB", (32, 32), colour) for colour in ("red", "blue"))
    content = encoded(red, format, save_all=True, append_images=[blue])
    assert difference(load_image(content), np.asarray(red)) < 2


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP"])
@pytest.mark.parametrize(
    "metadata",
    [
        {"exif": b"Exif\0\0MM\0*\xff\xff\xff\xf0junk"},
        {"exif": b"Exif\0\0not a directory"},
        {"icc_profile": b"not a profile" * 20},
        {"icc_profile": ImageCms.ImageCmsProfile(ImageCms.createProfile("LAB")).tobytes()},
    ],
)
def test_damaged_metadata_does_not_lose_the_picture(format, metadata):
    assert difference(load_image(encoded(PHOTO, format, **metadata)), PHOTO) < 5


def test_a_png_profile_that_fails_its_checksum_does_not_lose_the_picture():
    content = bytearray(encoded(PHOTO, "PNG", icc_profile=bytes(range(256))))
    content[content.index(b"iCCP") + 40] ^= 0xFF
    assert difference(load_image(bytes(content)), PHOTO) == 0


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("format", ["JPEG", "PNG", "TIFF", "WEBP", "AVIF", "GIF", "BMP", "PPM"])
@pytest.mark.parametrize("share", [0.0001, 0.6])
def test_a_cut_off_file_is_an_error(format, share):
    content = encoded(PHOTO, format)
    with pytest.raises(ImageError):
        load_image(content[: int(len(content) * share)])


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b"", "empty"),
        (b"some words", "not a readable JPEG"),
        (None, "No such file"),
        (png_header(20_000, 20_000), "limit of 300 megapixels"),
        (png_header(90_000, 90_000), "limit of 300 megapixels"),
    ],
    ids=["empty", "text", "missing", "large", "huge"],
)
def test_an_error_names_the_file_and_the_reason(tmp_path, content, reason):
    if content is not None:
        (tmp_path / "a.jpg").write_bytes(content)
    with pytest.raises(ImageError, match=rf"a\.jpg: .*{reason}"):
        load_image(tmp_path / "a.jpg")


@pytest.mark.filterwarnings("ignore::UserWarning")
@given(st.sampled_from(["JPEG", "PNG", "TIFF", "WEBP", "GIF"]), st.integers(0, 2**32))
def test_flipped_bytes_give_a_picture_or_an_image_error(format, seed):
    content = np.frombuffer(encoded(PHOTO[:40, :40], format), np.uint8).copy()
    rng = np.random.default_rng(seed)
    content[rng.integers(len(content), size=3)] = rng.integers(256, size=3)
    try:
        outcome = load_picture(content.tobytes(), 64, max_pixels=10**6).rgb.shape[2]
    except ImageError as error:
        outcome = error.reason
    assert outcome


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "P", "1"])
def test_a_large_picture_reduces_to_the_same_thing_in_every_mode(tmp_path, mode):
    path = save(
        painting(1).resize((2400, 1800)).convert(mode), tmp_path / "a.png", compress_level=0
    )
    picture = load_picture(path, 300)
    assert (picture.width, picture.height) == (2400, 1800)
    expected = cv2.resize(load_image(path), (300, 225), interpolation=cv2.INTER_AREA)
    assert difference(picture.rgb, expected) < 1


def test_a_thumbnail_is_upright_and_bare():
    exif = Image.Exif()
    exif[274], exif[271] = 6, "A camera"
    small = Image.open(BytesIO(thumbnail(encoded(PHOTO, "JPEG", exif=exif), 90)))
    assert (small.size, dict(small.getexif())) == ((60, 90), {})


def test_a_callers_image_is_left_as_it_was():
    image = Image.open(BytesIO(encoded(PHOTO, "JPEG")))
    load_picture(image, 50)
    assert np.asarray(image).shape == PHOTO.shape


GREY = PHOTO[..., 1]


@pytest.mark.parametrize(
    "array",
    [
        GREY,
        GREY[..., None],
        np.dstack([PHOTO, np.full_like(GREY, 255)]),
        PHOTO / 255,
        PHOTO.astype(np.float32),
        PHOTO.astype(np.int64),
        PHOTO.astype(np.uint16) * 257,
        np.asfortranarray(PHOTO),
    ],
    ids=["grey", "one channel", "rgba", "to 1", "to 255", "int64", "uint16", "fortran"],
)
def test_arrays_of_every_usual_kind_are_pictures(array):
    assert np.array_equal(load_image(array)[..., 1], GREY)


def test_a_mask_is_black_and_white():
    assert np.array_equal(load_image(GREY > 99)[..., 0], (GREY > 99) * 255)


@pytest.mark.parametrize(
    ("source", "told"),
    [
        (["a.jpg", "b.jpg"], "got list"),
        (None, "got NoneType"),
        (3, "got int"),
        (StringIO("words"), "binary mode"),
        (PHOTO.transpose(2, 0, 1), r"shape \(3, 300, 450\)"),
        (PHOTO[None], r"shape \(1, 300, 450, 3\)"),
        (PHOTO[:0], "at least 1 × 1"),
        (np.array([["a.jpg"]]), "got <U5"),
    ],
)
def test_what_is_no_picture_is_told_so(source, told):
    with pytest.raises(ValueError, match=f"Expected .*{told}"):
        load_image(source)


def test_a_stream_that_cannot_seek_is_read():
    reading, writing = os.pipe()
    with open(writing, "wb") as pipe:
        pipe.write(encoded(PHOTO[:9, :9], "PNG"))
    with open(reading, "rb") as pipe:
        assert np.array_equal(load_image(pipe), PHOTO[:9, :9])
