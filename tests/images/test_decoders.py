import gzip
import struct
import subprocess
import sys
import tarfile
from io import BytesIO
from tempfile import TemporaryFile

import cv2
import imagecodecs
import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps

from comosearch import ImageError, load_image
from comosearch.images import Header, load_frames, load_picture, read_header
from tests.images.making import PHOTO, box, difference, dng, encoded, exif_block, linear, psd

PLANES = PHOTO.transpose(2, 0, 1)
NEGATIVE = 255 - PHOTO
SMALL = np.ascontiguousarray(PHOTO[100:164, 200:280])
SAMPLES = {
    "RAW": dng(SMALL),
    "JXL": imagecodecs.jpegxl_encode(SMALL),
    "JPEG2000": encoded(SMALL, "JPEG2000"),
    "PSD": psd(SMALL.transpose(2, 0, 1), packed=True),
}


def upright(rgb, orientation):
    image = Image.fromarray(rgb)
    image.getexif()[274] = orientation
    return np.asarray(ImageOps.exif_transpose(image))


def in_container(codestream, *boxes):
    start = box(b"JXL ", b"\r\n\x87\n") + box(b"ftyp", b"jxl \0\0\0\0jxl ")
    return start + b"".join(boxes) + box(b"jxlc", codestream)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("preview", [None, "jpeg", "bitmap"])
def test_a_raw_file_is_upright_and_dated(preview, orientation):
    shown = NEGATIVE if preview else None  # Unlike the sensor's data, to tell which was read.
    content = dng(PHOTO, shown, orientation=orientation, jpeg=preview == "jpeg")
    expected = upright(NEGATIVE if preview else PHOTO, orientation)
    height, width = expected.shape[:2]
    assert read_header(content) == Header(
        "RAW", width, height, 1, "2019-06-30T18:45:12", "Acme Box 2", partial=True
    )
    rgb = load_image(content)
    if preview:
        assert difference(rgb, expected) < 3
    else:  # Developing brightens it.
        assert np.corrcoef(rgb.ravel(), expected.ravel())[0, 1] > 0.98


def test_a_small_preview_gives_way_to_the_sensors_data():
    content = dng(PHOTO, NEGATIVE[::4, ::4])
    picture = load_picture(content, 150)
    assert (picture.width, picture.height) == (450, 300)
    expected = cv2.resize(PHOTO, (150, 100), interpolation=cv2.INTER_AREA)
    assert np.corrcoef(picture.rgb.ravel(), expected.ravel())[0, 1] > 0.98


@pytest.mark.parametrize(
    ("preview", "size"),
    [
        (PHOTO[::2, ::2], (300, 450)),
        (PHOTO[24:276], (252, 450)),
        (upright(PHOTO, 6), (300, 450)),
    ],
    ids=["reduced", "cropped", "already upright"],
)
def test_a_preview_keeps_its_shape_at_the_sensors_size(preview, size):
    content = dng(PHOTO, preview, orientation=6)
    assert load_image(content).shape[1::-1] == size
    part = load_picture(content, region=(100, 200, 120, 80)).rgb
    assert difference(part, load_image(content)[200:280, 100:220]) < 3


def test_a_raw_file_is_known_by_its_content_whatever_its_name(tmp_path):
    for name, marked in (("é.tif", True), ("no suffix", False)):
        (tmp_path / name).write_bytes(dng(PHOTO, NEGATIVE[::4, ::4], marked=marked))
        assert read_header(tmp_path / name).width == 450
    (tmp_path / "a.nef").write_bytes(encoded(PHOTO, "JPEG"))
    assert read_header(tmp_path / "a.nef").format == "JPEG"


def test_a_damaged_preview_gives_way_to_the_sensors_data():
    table, comment = b"\xff\xdb\0\x43\0", b"\xff\xfe\0\x43\0"
    content = dng(PHOTO, NEGATIVE).replace(table, comment)
    assert np.corrcoef(load_image(content).ravel(), PHOTO.ravel())[0, 1] > 0.98


def test_a_raw_file_with_its_makers_own_magic_number_is_dated():
    header = read_header(b"IIRO" + dng(PHOTO, PHOTO)[4:])
    assert (header.format, header.taken) == ("RAW", "2019-06-30T18:45:12")


def test_a_raw_file_cut_off_after_its_preview_is_an_error():
    with pytest.raises(ImageError, match="cut off"):
        load_picture(dng(PHOTO, PHOTO)[:-1000], 100)


@pytest.mark.parametrize("name", ["alpha_triangles", "bicycles", "lz77_flower", "sunset_logo"])
def test_jpeg_xl_agrees_with_the_reference_decoding(shared_data, name):
    path = shared_data / "jxl" / f"{name}.jxl"
    expected = load_image(path.with_suffix(".png"))
    header = read_header(path)
    assert (header.height, header.width, header.partial) == (*expected.shape[:2], False)
    assert difference(load_image(path), expected) < 1


def test_jpeg_xl_with_black_ink_says_that_some_is_not_shown(shared_data):
    assert read_header(shared_data / "jxl/cmyk_layers.jxl").partial


@pytest.mark.parametrize("count", [2, 3, 8, 11])
def test_the_frames_of_a_jpeg_xl_animation_are_counted_and_read(count):
    film = np.stack([np.roll(SMALL, 7 * step, axis=1) for step in range(count)])
    content = imagecodecs.jpegxl_encode(film, lossless=True, effort=1)
    assert read_header(content).frame_count == count
    assert np.array_equal([picture.rgb for _, picture in load_frames(content, every=True)], film)


@pytest.mark.parametrize(
    "samples",
    [SMALL, SMALL[..., 1], (linear(SMALL) * 65535).astype("u2"), linear(SMALL).astype("f4")],
    ids=["rgb", "grey", "16 bits", "float"],
)
def test_jpeg_xl_of_every_depth(samples):
    # The encoder declares all that is deeper than 8 bits to be linear.
    content = imagecodecs.jpegxl_encode(samples, lossless=True, effort=1)
    assert difference(load_image(content)[..., 1], SMALL[..., 1]) < 1


def test_a_jpeg_packed_as_jpeg_xl_gives_the_same_pixels_and_date():
    jpeg = encoded(PHOTO, "JPEG", exif=exif_block(orientation=6))
    content = imagecodecs.jpegxl_encode_jpeg(jpeg, usecontainer=True)
    assert np.array_equal(load_picture(content, 100).rgb, load_picture(jpeg, 100).rgb)
    assert read_header(content).taken == "2019-06-30T18:45:12"


def test_the_newer_formats_have_their_dates():
    exif = exif_block()
    for content in (
        in_container(SAMPLES["JXL"], box(b"Exif", struct.pack(">I", 6) + exif)),
        SAMPLES["JPEG2000"] + box(b"uuid", b"JpgTiffExif->JP2" + exif),
        psd(PLANES, resources=[(1005, b"odd"), (1058, exif[6:])]),
    ):
        header = read_header(content)
        assert (header.taken, header.camera) == ("2019-06-30T18:45:12", "Acme Box 2")


@pytest.mark.parametrize("options", [{}, {"no_jp2": True}, {"num_resolutions": 1}])
@pytest.mark.parametrize("width", [448, 449, 450])
def test_jpeg_2000_is_read_at_any_size(options, width):
    content = encoded(PHOTO[:200, :width], "JPEG2000", **options)
    assert np.array_equal(load_image(content), PHOTO[:200, :width])
    small = load_picture(content, 100).rgb
    expected = cv2.resize(PHOTO[:200, :width], small.shape[1::-1], interpolation=cv2.INTER_AREA)
    assert difference(small, expected) < 8


@pytest.mark.parametrize("large", [False, True])
@pytest.mark.parametrize("packed", [False, True])
@pytest.mark.parametrize(
    ("planes", "mode"),
    [
        (PLANES, 3),
        (PLANES.astype(np.uint16) * 257, 3),
        (linear(PLANES).astype(np.float32), 3),
        (np.concatenate([PLANES, PLANES[:2] // 4]), 3),
        (np.concatenate([PLANES, np.full_like(PLANES[:1], 255)]), 4),
    ],
    ids=["8 bits", "16 bits", "float", "saved selections", "cmyk"],
)
def test_a_photoshop_document_shows_its_merged_picture(planes, mode, packed, large):
    assert difference(load_image(psd(planes, mode, packed=packed, large=large)), PHOTO) < 1


def test_a_photoshop_documents_transparency_is_applied_once():
    on_white = PLANES // 2 + 127
    content = psd(np.concatenate([on_white, np.full_like(PLANES[:1], 128)]), transparent=True)
    assert difference(load_image(content), on_white.transpose(1, 2, 0)) < 1
    assert difference(load_picture(content, alpha=True).rgb, PHOTO) < 2


def test_a_photoshop_document_with_no_merged_picture_is_refused():
    with pytest.raises(ImageError, match="Maximize Compatibility"):
        load_image(psd(PLANES, resources=[(1057, b"\0\0\0\1\0")]))


@pytest.mark.parametrize("format", SAMPLES)
def test_every_decoder_keeps_the_pixel_limit_and_refuses_a_cut_off_file(format):
    content = SAMPLES[format]
    assert read_header(content).format == format
    with pytest.raises(ImageError, match="80 × 64 pixels is larger"):
        load_picture(content, max_pixels=5000)
    with pytest.raises(ImageError) as caught:
        load_picture(content[: len(content) * 6 // 10])
    assert caught.value.lasting


@pytest.mark.filterwarnings("ignore::UserWarning")
@given(st.sampled_from(list(SAMPLES)), st.integers(0, 2**32))
def test_a_damaged_header_gives_a_picture_of_its_stated_size_or_an_image_error(format, seed):
    content = np.frombuffer(SAMPLES[format], np.uint8).copy()
    rng = np.random.default_rng(seed)
    content[rng.integers(200, size=2)] = rng.integers(256, size=2)
    try:
        picture = load_picture(content.tobytes(), max_pixels=10**5)
    except ImageError:
        return
    assert picture.rgb.shape == (picture.height, picture.width, 3)


@pytest.mark.parametrize("compression", [None, "zlib"])
@pytest.mark.parametrize("orientation", [3, 6, 8])
def test_a_tiff_turned_only_by_xmp_keeps_its_shape(tmp_path, orientation, compression):
    xmp = f'<rdf:Description tiff:Orientation="{orientation}"/>'.encode()
    tags = [(700, "B", len(xmp), xmp)]
    tifffile.imwrite(tmp_path / "a.tif", PHOTO, extratags=tags, compression=compression)
    expected = upright(PHOTO, orientation)
    header = read_header(tmp_path / "a.tif")
    assert (header.height, header.width) == expected.shape[:2]
    assert np.array_equal(load_image(tmp_path / "a.tif"), expected)
    assert difference(load_picture(tmp_path / "a.tif", 225).rgb, expected[::2, ::2]) < 6


def test_a_float_tiff_is_upright(tmp_path):
    tifffile.imwrite(
        tmp_path / "a.tif", PHOTO / np.float32(255), extratags=[(274, "H", 1, 6)], photometric="rgb"
    )
    assert np.array_equal(load_image(tmp_path / "a.tif"), upright(PHOTO, 6))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("format", ["JPEG", "PNG", "TIFF", "BMP", "AVIF", "JPEG2000"])
def test_the_host_programs_pixel_limit_is_not_ours(monkeypatch, format):
    content = encoded(SMALL, format)
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 1000)
    assert load_picture(content, region=(0, 0, 70, 60)).rgb.shape == (60, 70, 3)
    assert Image.MAX_IMAGE_PIXELS == 1000
    with pytest.raises(Image.DecompressionBombError):
        Image.open(BytesIO(content))


def test_a_file_in_an_archive_is_read_whole():
    content, archive = encoded(SMALL, "BMP"), BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as tar:
        (member := tarfile.TarInfo("a.bmp")).size = len(content)
        tar.addfile(member, BytesIO(content))
    with tarfile.open(fileobj=BytesIO(archive.getvalue())) as tar, TemporaryFile() as packed:
        packed.write(gzip.compress(content))
        packed.seek(0)
        for file in (tar.extractfile("a.bmp"), gzip.GzipFile(fileobj=packed, mode="rb")):
            assert np.array_equal(load_image(file), load_image(content))


def test_reading_changes_no_limit_of_pillows_and_needs_no_private_call():
    program = """
import sys
from PIL import Image
del Image.core.set_block_size
limit = Image.MAX_IMAGE_PIXELS
import comosearch
assert comosearch.load_image(sys.stdin.buffer.read()).shape == (64, 80, 3)
assert Image.MAX_IMAGE_PIXELS == limit
"""
    subprocess.run([sys.executable, "-c", program], input=encoded(SMALL, "TIFF"), check=True)


@pytest.mark.parametrize("failure", ["ImportError", "OSError", "RuntimeError"])
def test_a_broken_plug_in_is_not_the_files_fault(monkeypatch, tmp_path, failure):
    (tmp_path / "pillow_heif.py").write_text(f"raise {failure}('no such symbol')")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "pillow_heif", raising=False)
    with pytest.raises(ImageError, match=r"not installed properly .*no such symbol") as caught:
        load_image(box(b"ftyp", b"heic\0\0\0\0mif1heic"))
    assert not caught.value.lasting
    for format in ("WEBP", "TIFF", "AVIF"):
        assert load_image(encoded(SMALL, format)).shape == SMALL.shape


@pytest.mark.parametrize(("format", "module"), [("RAW", "rawpy"), ("JXL", "imagecodecs")])
def test_a_missing_extra_is_named_and_is_not_the_files_fault(monkeypatch, format, module):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(ImageError, match="'formats' extra") as caught:
        load_image(SAMPLES[format])
    assert not caught.value.lasting
