from io import BytesIO

import numpy as np
import pillow_heif
import pytest
import tifffile
from PIL import Image, ImageFile

from comosearch import ImageError
from comosearch.images import MAX_FRAMES, load_frames, load_picture, read_header, thumbnail
from tests.images.making import PHOTO, difference, encoded, exif_block
from tests.support import painting

PAGES = [Image.fromarray(PHOTO[60 * n :][:64, 100 * n :][:, :96]) for n in range(4)]


def film(frames, format, **options):
    first, *rest = (frame.copy() for frame in frames)  # Saving leaves its settings on them.
    return encoded(first, format, save_all=True, append_images=rest, **options)


@pytest.mark.parametrize("format", ["TIFF", "GIF", "PNG", "WEBP", "AVIF"])
def test_each_frame_is_the_same_alone_and_in_turn(format):
    content = film(PAGES, format, duration=40)
    header = read_header(content)
    assert (header.frame_count, header.animated) == (4, format != "TIFF")
    frames = dict(load_frames(content, 48))
    assert list(frames) == [0, 1, 2, 3]
    for frame, page in enumerate(PAGES):
        assert np.array_equal(frames[frame].rgb, load_picture(content, 48, frame=frame).rgb)
        shown = np.asarray(Image.open(BytesIO(thumbnail(content, 96, frame=frame))))
        assert difference(shown, np.asarray(page)) < 6
    with pytest.raises(ValueError, match="no frame 4"):
        load_picture(content, frame=4)


def test_a_heics_primary_picture_comes_first():
    heif, file = pillow_heif.from_pillow(PAGES[0]), BytesIO()
    for page in PAGES[1:]:
        heif.add_from_pillow(page)
    heif.save(file, primary_index=2, quality=90)
    for (_, picture), place in zip(load_frames(file), [2, 0, 1, 3], strict=True):
        assert difference(picture.rgb, np.asarray(PAGES[place])) < 4


def test_pages_differ_in_size_samples_and_orientation_and_previews_are_not_pages():
    file = BytesIO()
    with tifffile.TiffWriter(file, bigtiff=True) as writer:
        writer.write(PHOTO[::8, ::8], subfiletype=1)
        writer.write(PHOTO, extratags=[(274, "H", 1, 6)])
        writer.write(PHOTO[::2, ::2], subfiletype=1)
        writer.write(PHOTO[:90] / np.float32(255), photometric="rgb")
        writer.write(PHOTO[:70, :80, 0], compression="zlib")
    header = read_header(file)
    assert (header.frame_count, header.width, header.height) == (3, 300, 450)
    expected = [np.rot90(PHOTO, -1), PHOTO[:90], PHOTO[:70, :80, [0, 0, 0]]]
    for (frame, picture), rgb in zip(load_frames(file), expected, strict=True):
        assert np.array_equal(picture.rgb, rgb)
        assert np.array_equal(load_picture(file.getvalue(), frame=frame).rgb, rgb)


def test_the_second_picture_of_an_mpo_is_not_a_frame():
    header = read_header(film(PAGES[:2], "MPO"))
    assert (header.format, header.frame_count) == ("JPEG", 1)


def test_an_animation_gives_one_frame_of_each_scene_however_short():
    scenes = [0] * 30 + [1] * 2 + [0] * 10 + [2] * 18
    frames = [PAGES[scene].copy() for scene in scenes]
    for number, frame in enumerate(frames):
        frame.putpixel((number, 0), (255, 0, 255))
    content = film(frames, "PNG")
    assert [scenes[frame] for frame, _ in load_frames(content, 48)] == [0, 1, 2]
    assert len(list(load_frames(content, every=True))) == 60


def test_frames_are_limited():
    assert len(list(load_frames(film([painting(n, (40, 30)) for n in range(20)], "PNG")))) == 8
    content = film([Image.new("L", (4, 4))] * (MAX_FRAMES + 1), "TIFF")
    assert read_header(content).frame_count == MAX_FRAMES + 1
    assert len(list(load_frames(content))) == MAX_FRAMES


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("format", ["TIFF", "GIF", "PNG"])
def test_the_frames_before_a_break_are_read_and_the_break_is_told(format):
    content = film(PAGES, format)
    content, skipped = content[: len(content) * 7 // 8], []
    frames = load_frames(content, on_skip=lambda frame, error: skipped.append(frame))
    assert ([frame for frame, _ in frames], skipped) == ([0, 1, 2], [3])
    with pytest.raises(ImageError, match="cut off"):
        list(load_frames(content, every=True))


@pytest.mark.parametrize("format", ["JPEG", "PNG", "TIFF", "WEBP", "AVIF"])
def test_a_header_is_read_without_the_pixels(monkeypatch, format):
    content = encoded(PAGES[0], format, exif=exif_block(orientation=8))
    monkeypatch.delattr(ImageFile.ImageFile, "load_prepare")
    header = read_header(content)
    assert (header.format, header.width, header.height) == (format, 64, 96)
    assert (header.taken, header.camera) == ("2019-06-30T18:45:12", "Acme Box 2")


def test_a_pngs_exif_may_follow_its_pixels():
    content = encoded(PAGES[0], "PNG", exif=exif_block(orientation=8))
    start, pixels = content.index(b"eXIf") - 4, content.index(b"IDAT") - 4
    moved = content[:start] + content[pixels:-12] + content[start:pixels] + content[-12:]
    assert read_header(moved) == read_header(content)
    assert load_picture(moved).rgb.shape == (96, 64, 3)


@pytest.mark.parametrize(
    ("tags", "xmp", "taken"),
    [
        (
            {36867: "2019:06:30 18:45:12", 37521: "05 ", 36881: "-03:30"},
            "",
            "2019-06-30T18:45:12.05-03:30",
        ),
        ({36867: "2019:06:30 18:45:12\0\0", 36881: "   :  "}, "", "2019-06-30T18:45:12"),
        ({36867: "2019/6/3 8:05"}, "", "2019-06-03T08:05:00"),
        ({36867: "0000:00:00 00:00:00"}, "", None),
        ({36867: "    :  :     :  :  ", 36868: "2001:02:03 04:05:06"}, "", "2001-02-03T04:05:06"),
        ({36867: "2019:02:30 10:00:00"}, "", None),
        ({}, "<a xmp:CreateDate='2020-01-02T03:04:05Z'/>", "2020-01-02T03:04:05+00:00"),
        ({}, '<a xmp:ModifyDate="2020-01-02T03:04:05"/>', None),
        ({36868: "2021:01:01 00:00:00"}, "<photoshop:DateCreated>1975-08-09</", "1975-08-09"),
    ],
)
def test_the_capture_time_as_cameras_and_editors_write_it(tags, xmp, taken):
    exif = Image.Exif()
    exif[306] = "2024:12:12 12:12:12"
    exif.get_ifd(0x8769).update(tags)
    assert read_header(encoded(PAGES[0], "JPEG", exif=exif, xmp=xmp.encode())).taken == taken
