from functools import cache
from io import BytesIO

from PIL import Image

from benchmarks.duplicates_library import decoded, jpeg, resize
from comosearch.matching.judging import judge
from comosearch.matching.specimens import Specimen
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


def verdict(first, second):
    return judge(Specimen(BytesIO(first)), Specimen(BytesIO(second)))


def removable(first, second):
    """Whether each could be listed as a copy of the other."""
    found = verdict(first, second)
    return found.spare[0] and found.lead <= 0, found.spare[1] and found.lead >= 0
