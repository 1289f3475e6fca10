"""Large collections to measure with: real distractor images, and synthesised features."""

import sqlite3
from collections import defaultdict
from contextlib import closing
from itertools import pairwise
from pathlib import Path

import cv2
import numpy as np

from comosearch import Index
from comosearch.common.work import map_threads
from comosearch.images import READER, find_images, load_image
from comosearch.index.store.connection import frame_tag
from comosearch.matching.local_features import LocalFeatures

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
    """Grow an index to `total` pictures whose features are spliced from those under a folder.

    Each takes every global descriptor from another donor, and its keypoints from upright strips
    of four donors, with a sixteenth of their bits changed so that they fall among other words.
    """
    with Index(index_folder) as index:
        count = index.model.local_features.count
    with closing(sqlite3.connect(Path(index_folder, "index.sqlite"))) as db:
        db.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")
        donors, extractors = _donors(db, donors_under), dict(db.execute(_EXTRACTORS))
        full = [
            each
            for each in map(LocalFeatures.read, donors.pop("local_features"))
            if len(each.frames) == count and each.size[0] > each.size[1]
        ]
        orders = [np.argsort(each.frames & 1023) for each in full]
        codes = np.array([each.codes[:, o] for each, o in zip(full, orders, strict=True)])
        frames = np.array([each.frames[o] for each, o in zip(full, orders, strict=True)])
        [(held, last, model)] = db.execute("SELECT count(*), max(id), max(model) FROM frames")
        rng, columns = np.random.default_rng(held), np.arange(count)
        noise = np.bitwise_and.reduce(rng.integers(0, 2**64, (4, 2, 99_991), np.uint64))
        for id_ in range(last + 1, last + 1 + total - held):
            picks = rng.integers(len(full), size=4 + len(donors))
            strips, at = picks[columns * 4 // count], rng.integers(noise.shape[1] - count)
            spliced = codes[strips, :, columns].T ^ noise[:, at : at + count]
            records = {
                name: some[at] for (name, some), at in zip(donors.items(), picks[4:], strict=True)
            }
            records["local_features"] = LocalFeatures(
                spliced, frames[strips, columns], full[0].size
            ).record(count)
            digest, path = rng.bytes(16), f"/synthesised/{id_ // 10}/{id_}.jpg".encode()
            content = db.execute(_CONTENT, (digest, READER)).lastrowid
            frame = (id_, content, model, frame_tag(digest, 0))
            db.execute("INSERT INTO frames VALUES (?, ?, 0, 400, 300, ?, ?)", frame)
            rows = [(id_, extractors[name], record) for name, record in records.items()]
            db.executemany("INSERT INTO features VALUES (?, ?, ?)", rows)
            db.execute("INSERT INTO files VALUES (NULL, ?, 1, 0, 0, 0, ?, NULL)", (path, content))
        db.commit()
        db.execute("PRAGMA journal_mode = WAL")


_EXTRACTORS = "SELECT name, max(id) FROM extractors GROUP BY name"
_CONTENT = """INSERT INTO contents (digest, width, height, reader) VALUES (?, 400, 300, ?)"""


def _donors(db, folder):
    query = """SELECT name, record FROM files JOIN frames USING (content)
        JOIN features ON frame = frames.id JOIN extractors ON extractors.id = extractor
        WHERE instr(path, ?) = 1"""
    donors = defaultdict(list)
    for name, record in db.execute(query, (bytes(folder),)):
        donors[name].append(record)
    return donors
