"""Large collections to measure with: real distractor images, and synthesised features."""

import sqlite3
from contextlib import closing
from itertools import pairwise
from pathlib import Path

import cv2
import numpy as np

from comosearch import Model
from comosearch.common.work import map_threads
from comosearch.images import find_images, load_image

FOLDER_SIZE = 1000


def make_distractors(data, out, folders):
    """Write folders of 1000 distinct crops, mosaics and recolourings, and return their paths."""
    paths = [Path(out, f"{number:03}") for number in range(folders)]
    missing = [n for n in range(folders) if not (paths[n] / f"{FOLDER_SIZE - 1}.jpg").exists()]
    if missing:
        sets = [Path(data, name) for name in ("wang", "scenes", "coil100", "eth80")]
        sources = list(map_threads(load_image, find_images(sets, ["labels", "masks"])))
        # By area, so that photographs are drawn more often than small pictures of objects.
        chances = np.array([source.size for source in sources], float) ** 1.5

        def write(number):
            paths[number].mkdir(parents=True, exist_ok=True)
            rng = np.random.default_rng(number)
            drawn = rng.choice(len(sources), (FOLDER_SIZE, 4), p=chances / chances.sum())
            for name, four in enumerate(drawn):
                picture = _distractor([sources[at] for at in four], rng)
                cv2.imwrite(str(paths[number] / f"{name}.jpg"), picture[..., ::-1])

        list(map_threads(write, missing))
    return paths


def _distractor(sources, rng):
    width, height = (400, 300) if rng.random() < 0.75 else (300, 400)
    xs, ys = (
        [0, *([int(side * rng.uniform(0.3, 0.7))] if rng.random() < 0.6 else []), side]
        for side in (width, height)
    )
    picture = np.empty((height, width, 3), np.uint8)
    for top, bottom in pairwise(ys):
        for left, right in pairwise(xs):
            picture[top:bottom, left:right] = _piece(sources.pop(), right - left, bottom - top, rng)
    return picture


def _piece(source, width, height, rng):
    zoom = min(source.shape[1] / width, source.shape[0] / height) * rng.uniform(0.5, 1)
    cut_width, cut_height = int(width * zoom), int(height * zoom)
    x = rng.integers(source.shape[1] - cut_width + 1)
    y = rng.integers(source.shape[0] - cut_height + 1)
    piece = cv2.resize(source[y : y + cut_height, x : x + cut_width], (width, height))
    if rng.random() < 0.5:
        curves = np.linspace(0, 1, 256)[:, None] ** rng.uniform(0.6, 1.6, 3) * 255
        piece = cv2.LUT(piece, curves.astype(np.uint8)[None])[..., rng.permutation(3)]
    return piece[:, ::-1] if rng.random() < 0.5 else piece


def synthesise(index_folder, donors_under, total):
    """Grow an index to `total` pictures whose features are spliced from those under a folder."""
    rng, model = np.random.default_rng(0), Model.shipped()
    ends = [0, *np.cumsum([channel.size for channel in model.channels.values()])[:-1], None]
    with closing(sqlite3.connect(Path(index_folder, "index.sqlite"))) as db:
        db.execute("PRAGMA synchronous = OFF")
        [count] = db.execute("SELECT count(*) FROM files").fetchone()
        donors = db.execute(
            """SELECT signature, details FROM pictures JOIN files ON picture = pictures.id
            WHERE instr(path, ?) = 1""",
            (bytes(donors_under),),
        ).fetchall()
        for number in range(count, total):
            chosen = [donors[at] for at in rng.integers(len(donors), size=len(ends) - 1)]
            parts = zip(chosen, pairwise(ends), strict=True)
            signature = b"".join(donor[0][start:end] for donor, (start, end) in parts)
            picture = db.execute(
                "INSERT INTO pictures VALUES (NULL, ?, 400, 300, ?, ?)",
                (number.to_bytes(16), signature, chosen[0][1]),
            ).lastrowid
            db.execute(
                "INSERT INTO files VALUES (NULL, ?, 1, 0, 0, 0, ?, NULL)",
                (f"/synthesised/{number}.jpg".encode(), picture),
            )
            if number % 2000 == 0:
                db.commit()
        db.commit()
