"""Faint edits, and files made from a lesser one: python -m benchmarks.faint_edits DATA [--seed N]

Pairs are judged directly, without an index. No original has camera metadata to give it away.
"""

import argparse
from collections import Counter
from functools import partial
from io import BytesIO
from itertools import islice, product
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageEnhance, ImageFilter

from benchmarks import duplicates_library as made
from benchmarks.duplicates import photos_of
from benchmarks.duplicates_library import decoded, encoded, jpeg, png, resize, webp
from benchmarks.measure import print_headings, print_row
from comosearch.common.work import map_threads
from comosearch.matching.judging import judge
from comosearch.matching.specimens import Specimen
from comosearch.matching.verdict import is_spare

STRENGTHS = (3, 6, 10, 20)


def is_removable(file, keeper):
    return is_spare(judge(Specimen(BytesIO(keeper)), Specimen(BytesIO(file))))


def in_a_spot(change, radius):
    def edit(photo, rng):
        mask = Image.new("L", photo.size)
        ImageDraw.Draw(mask).circle(tuple(rng.uniform(0.1, 0.9, 2) * photo.size), radius, 255)
        return Image.composite(change(photo), photo, mask.filter(ImageFilter.GaussianBlur(1)))

    return edit


def tinted(photo):
    return Image.fromarray(cv2.add(np.asarray(photo), (12, -4, -10, 0)))


EDITS = (
    in_a_spot(lambda photo: photo.filter(ImageFilter.GaussianBlur(4)), 16),
    in_a_spot(lambda photo: photo.filter(ImageFilter.GaussianBlur(5)), 5),
    in_a_spot(lambda photo: photo.rotate(0, translate=(10, 5)), 10),
    in_a_spot(tinted, 12),
    in_a_spot(lambda photo: ImageEnhance.Color(photo).enhance(0.5), 14),
    in_a_spot(lambda photo: ImageEnhance.Brightness(photo).enhance(1.05), 20),
    lambda photo, rng: made.written_on(photo, "© Ann", 0.7, [rng.uniform(0.1, 0.8, 2)], 6),
    lambda photo, _: photo.filter(ImageFilter.GaussianBlur(1.3)),
    lambda photo, _: photo.filter(ImageFilter.UnsharpMask(2, 80, 0)),
)
SAVES = {
    "JPEG": [
        (lambda photo: photo, partial(jpeg, quality=40)),
        (lambda photo: resize(photo, 0.4, "BICUBIC"), partial(jpeg, quality=70)),
        (lambda photo: made.aliased(photo, 0.45), jpeg),
        (lambda photo: resize(resize(photo, 0.8, "BICUBIC"), 0.625), partial(jpeg, quality=80)),
    ],
    "WebP or AVIF": [
        (lambda photo: photo, webp),
        (lambda photo: resize(photo, 0.8), partial(encoded, format="WEBP", quality=75)),
        (lambda photo: photo, partial(encoded, format="AVIF", quality=65, speed=9)),
    ],
}


def strength(before, after):
    """The greatest change in a channel, a little blurred, times the share of it that was stored."""
    meant, stored = (
        cv2.GaussianBlur(np.asarray(new, np.float32) - np.asarray(old), (7, 7), 1)
        for old, new in zip(before, after, strict=True)
    )
    return np.abs(meant).max() * min((meant * stored).sum() / ((meant**2).sum() + 1e-6), 1)


def edited(photo, rng):
    """For each version: its row and column in the table, its file and its original."""
    original = jpeg(photo, quality=93)
    photo = decoded(original).convert("RGB")
    versions = [edit(photo, rng) for edit in EDITS]
    for name, saves in SAVES.items():
        for shrink, save in saves:
            plain = save(small := shrink(photo))
            yield name, "plain", plain, original
            for version in map(shrink, versions):
                file = save(version)
                found = strength((small, decoded(plain)), (version, decoded(file)))
                if column := np.searchsorted(STRENGTHS, found):
                    yield name, STRENGTHS[column - 1], file, original


def enlarged(photo, rng):
    """Originals, sharp or soft, and what was enlarged, sharpened or given grain from them."""
    saves = partial(jpeg, quality=75), jpeg, png, webp
    for blur, save in product((0, 2.5), saves):
        source = decoded(original := save(photo.filter(ImageFilter.GaussianBlur(blur))))
        for _ in range(6):
            factor, method = rng.choice([1, 1.1, 1.5, 2]), rng.choice(["LANCZOS", "BILINEAR"])
            sharpen = ImageFilter.UnsharpMask(2, int(rng.choice([0, 0, 30, 80])), 0)
            version = resize(source.convert("RGB"), factor, method).filter(sharpen)
            version = made.grainy(version, rng, rng.choice([0.5, 1, 2, 4]))
            yield "", "enlarged", original, saves[rng.integers(1, 4)](version)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    rng, removable, tried = np.random.default_rng(options.seed), Counter(), Counter()
    for photo in islice(made.small_photos(photos_of(options.data, rng)), 30):
        cases = [*edited(photo, rng), *enlarged(photo, rng)]
        tried.update(case[:2] for case in cases)
        found = map_threads(lambda case: is_removable(*case[2:]), cases)
        removable.update(case[:2] for case, is_so in zip(cases, found, strict=True) if is_so)

    def cell(*key):
        return f"{removable[key]} of {tried[key]:,}"

    print_headings("Saved as", "Unedited", *(f"From {least}" for least in STRENGTHS))
    for name in SAVES:
        print_row(name, *(cell(name, column) for column in ("plain", *STRENGTHS)))
    print(f"\nOriginals called a copy of what was made from them: {cell('', 'enlarged')}")


if __name__ == "__main__":
    main()
