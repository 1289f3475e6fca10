"""Two pictures, compared as a search compares them, with no index."""

import os
from dataclasses import dataclass

from comosearch.common.files import PathLike
from comosearch.images import Picture, Region, Source, load_frames, load_picture
from comosearch.index.results import Entry, Point
from comosearch.index.retrieval.queries import probes
from comosearch.index.retrieval.reranking import records_for_reranking, rerank, scores_by_looks
from comosearch.matching.placement import outline
from comosearch.model import Features, Model, choose_model
from comosearch.model.gallery import Gallery


@dataclass(frozen=True)
class Similarity:
    """What a `Hit` says of the second picture, in a search by the first."""

    score: float
    confirmed: bool
    outline: tuple[Point, ...] | None
    frame: int
    """The second picture's best page or frame."""


def similarity(
    a: Source,
    b: Source,
    *,
    region: Region | None = None,
    preset: str | None = None,
    model: Model | PathLike | None = None,
) -> Similarity:
    """What a search by `a`, or by a `region` of it, says of `b` in an index of that model."""
    model = choose_model(preset, model)
    [probe] = probes(a, region, [model], [])
    numbers, sizes, frames = zip(*_described(model, b), strict=True)
    similarities = Gallery.of(model, frames).similarities(probe)
    scores, placements = scores_by_looks(model, probe.features, similarities), {}
    if names := records_for_reranking(model, probe.features):
        records = {name: [features[name] for features in frames] for name in names}
        found = rerank(model, probe.features, records, similarities)
        scores, placements = found.scores, found.placements
    best = int(scores.argmax())
    corners = outline(placements[best], sizes[best]) if best in placements else None
    return Similarity(float(scores[best]), corners is not None, corners, numbers[best])


def _described(model: Model, source: Source) -> list[tuple[int, tuple[int, int], Features]]:
    """Each frame that an index would hold: its number, size and features."""
    if hasattr(source, "read"):  # It is read more than once.
        source = source.read()
    frames = []
    for number, picture in load_frames(source, model.max_side, on_skip=lambda *_: None):
        features: Features = {}

        def load(side: int, number: int = number) -> Picture:
            return load_picture(
                os.fspath(source) if isinstance(source, Entry) else source, side, frame=number
            )

        model.complete([features], [model.inputs(picture, load, model.extractors)])
        frames.append((number, (picture.width, picture.height), features))
    return frames
