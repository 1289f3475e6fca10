import struct
from io import BytesIO

import numpy as np
import pillow_heif
import pytest
from PIL import Image, ImageDraw, PngImagePlugin

from comosearch import load_image
from comosearch.images import load_picture
from tests.images.making import PHOTO, difference, encoded, linear

# From linear sRGB, as ITU-R BT.2087 and SMPTE EG 432-1 give them.
TO_2020 = np.array([[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.088, 0.8956]])
TO_P3 = np.array([[0.8225, 0.1774, 0], [0.0332, 0.9669, 0], [0.0171, 0.0724, 0.9108]])
PATCHES = np.array([[255, 255, 255], [220, 40, 30], [30, 180, 60], [40, 60, 200], [90, 90, 90]])
CHART = PATCHES.astype(np.uint8).repeat(32, axis=0)[None].repeat(32, axis=0)


def pq(light):
    power = (light * 203 / 10_000) ** 0.1593017578125
    return ((0.8359375 + 18.8515625 * power) / (1 + 18.6875 * power)) ** 78.84375


def hlg(light):
    display = light * 203 / 1000
    scene = display * (display @ [0.2627, 0.678, 0.0593])[..., None] ** (1 / 1.2 - 1)
    upper = 0.17883277 * np.log((12 * scene - 0.28466892).clip(1e-9)) + 0.55991073
    return np.where(scene <= 1 / 12, np.sqrt(3 * scene), upper)


SPACES = {
    "Display P3": (12, 13, lambda light: 1.055 * (light @ TO_P3.T) ** (1 / 2.4) - 0.055),
    "PQ": (9, 16, lambda light: pq(light @ TO_2020.T)),
    "HLG": (9, 18, lambda light: hlg(light @ TO_2020.T)),
}
# The chart in each space, by its transfer code, as `cjxl -d 0 -x color_space=...` wrote it.
JXL_CHARTS = {
    13: "ff0a072608c8e44608020100e4004b2836561fbc0fee2414148c62842b51fdef6e8c7b81280080c3"
    "5a00a4fd314aeca0969e6a3cfe3e8726fc1284db3e70e0704cb96a02464a28",
    16: "ff0a07a60002f2e81187030000004008020100dc004b2837d61fbc57503001a0fcffb8f17fad2f10"
    "050000b1f104079f9d8922007f30031cd658c081a609982b0042062309c6069df609a601",
    18: "ff0a07a60002f20c047a0c000000000108020100e8004b386898c283f714144c408472fee3c68fe3"
    "fd0251000c5011008815098e471d42123cc220008150bd010ca60006aae5128299bd9a7b8b799dbd",
}


def tagged(signal, format, primaries, transfer):
    samples = np.rint(signal.clip(0, 1) * 255).astype(np.uint8)
    if format == "HEIC":
        codes = {"color_primaries": primaries, "transfer_characteristics": transfer}
        file = BytesIO()
        pillow_heif.from_pillow(Image.fromarray(samples)).save(file, quality=95, **codes)
        return file.getvalue()
    if format == "AVIF":
        content = encoded(samples, "AVIF", quality=100, subsampling="4:4:4", speed=10)
        place = content.index(b"colrnclx") + 8
        return content[:place] + struct.pack(">HH", primaries, transfer) + content[place + 4 :]
    if format == "JXL":
        return bytes.fromhex(JXL_CHARTS[transfer])
    chunks = PngImagePlugin.PngInfo()
    chunks.add(b"cICP", bytes([primaries, transfer, 0, 1]))
    return encoded(samples, "PNG", pnginfo=chunks)


@pytest.mark.parametrize("format", ["HEIC", "AVIF", "JXL", "PNG"])
@pytest.mark.parametrize("space", SPACES)
def test_a_numbered_colour_space_becomes_srgb(space, format):
    primaries, transfer, coded = SPACES[space]
    rgb = load_image(tagged(coded(linear(CHART)), format, primaries, transfer))
    assert rgb[16, 16].min() >= 252
    assert (
        np.abs(linear(rgb[16, 16::32]) - linear(PATCHES)).max() < 0.05
    )  # 8 bits of PQ are coarse.


def test_highlights_above_white_stay_apart():
    light = np.array([0.18, 1, 2, 5]).repeat(3).reshape(1, 4, 3)
    grey, white, bright, brightest = load_image(tagged(pq(light), "PNG", 9, 16))[0, :, 1]
    assert abs(int(grey) - 118) <= 1
    assert 235 < white < bright < brightest == 255


def shape(draw, colour="white", mode="RGBA"):
    image = Image.new("RGBA", (200, 200), (0, 0, 0, 0))
    draw(ImageDraw.Draw(image), colour)
    return image.convert(mode)


def ring(canvas, colour):
    canvas.ellipse((30, 30, 170, 170), outline=colour, width=9)


def lettered(canvas, colour):
    canvas.rectangle((20, 20, 40, 40), "red")
    canvas.text((20, 80), "Words", colour, font_size=60)


@pytest.mark.parametrize("draw", [ring, lettered])
@pytest.mark.parametrize(
    ("format", "mode"), [("PNG", "RGBA"), ("PNG", "LA"), ("GIF", "RGBA"), ("WEBP", "RGBA")]
)
def test_white_shapes_on_transparency_can_be_seen(draw, format, mode):
    image = shape(draw, mode=mode)
    opaque = np.asarray(image)[..., -1] == 255
    content = encoded(image, format)
    assert np.median(load_image(content)[opaque]) > 240
    assert load_image(content)[0, 0].max() < 100
    assert load_picture(content, 50).rgb[0, 0].max() < 100


def test_white_inside_an_outline_stays_on_white():
    image = shape(lambda canvas, colour: canvas.ellipse((9, 9, 190, 190), colour, "black", 2))
    assert load_image(encoded(image, "PNG"))[0, 0].min() == 255


def test_opacity_is_kept_apart_on_request():
    rgba = np.dstack([PHOTO, PHOTO[..., 0]])
    picture = load_picture(encoded(rgba, "PNG"), alpha=True)
    assert np.array_equal(np.dstack([picture.rgb, picture.alpha]), rgba)
    rgba[..., 3] = 255
    picture = load_picture(encoded(rgba, "PNG"), alpha=True)
    assert (picture.alpha, difference(picture.rgb, PHOTO)) == (None, 0)
