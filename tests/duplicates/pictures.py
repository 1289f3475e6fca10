from functools import cache

from PIL import Image

from benchmarks.duplicates_library import decoded, jpeg, resize
from tests.support import painting, photo


@cache
def original(seed):
    return jpeg(painting(seed), quality=93)


def smaller(data):
    return jpeg(resize(decoded(data), 0.6), quality=75)


def cropped(data):
    return jpeg(decoded(data).crop((40, 30, 280, 220)))


def photograph(name="chelsea.png"):
    return Image.fromarray(photo(name))


def taken(image, time, fraction=None, **options):
    exif = Image.Exif()
    exif.get_ifd(0x8769).update({36867: time} | ({37521: fraction} if fraction else {}))
    return jpeg(image, exif=exif, **options)
