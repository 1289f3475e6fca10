"""Which of a file's frames are worth searching, and reading them in one pass."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from comosearch.common.arrays import resized
from comosearch.common.errors import ImageError
from comosearch.images.decoders.base import Decoder
from comosearch.images.formats import require_within_limit
from comosearch.images.reading import Source, count_frames, explained, opened
from comosearch.images.rendering import Picture, render

MAX_FRAMES = 1000
"""The pages of one file that are searchable."""
TELLING_FRAMES = 8
"""The frames of one animation that are."""

_CANDIDATES = 128
_ANIMATION_PIXELS = 2_000_000_000  # Each frame is drawn on the last, however little it changes.
_GLIMPSE = 16
_LEAST_CHANGE = 10  # Root mean square, in 8-bit levels.


def load_frames(
    source: Source,
    max_side: int | None = None,
    *,
    every: bool = False,
    alpha: bool = False,
    on_skip: Callable[[int, ImageError], None] | None = None,
) -> Iterator[tuple[int, Picture]]:
    """The frames worth searching, with their numbers: pages, or a few of an animation.

    With `every`, all of them, with no limit. A damaged frame after the first goes to `on_skip`,
    or without that is an error.
    """
    with opened(source) as decoder:
        require_within_limit(decoder)
        count = count_frames(decoder)
        if count == 1 and not decoder.broken:  # After a break, it may have lost its place.
            yield 0, render(decoder, max_side, alpha=alpha, last=True)
            return
        if every:
            frames: Sequence[int] = range(count)
        elif decoder.animated and count > 1:
            frames = _telling_frames(decoder, count, on_skip)
        else:
            frames = range(min(count, MAX_FRAMES))
    with opened(source) as decoder:  # Afresh, since an animation only runs forwards.
        yield from _rendered(decoder, frames, max_side, alpha, on_skip)


def _rendered(
    decoder: Decoder,
    frames: Sequence[int],
    max_side: int | None,
    alpha: bool,
    on_skip: Callable[[int, ImageError], None] | None,
) -> Iterator[tuple[int, Picture]]:
    for frame in frames:
        try:
            with explained():
                if frame:
                    decoder.seek(frame)
                require_within_limit(decoder)
                picture = render(decoder, max_side, alpha=alpha, last=len(frames) == 1)
        except ImageError as error:
            if not (frame and on_skip and error.lasting):
                raise
            on_skip(frame, error)
            if decoder.animated:  # The later frames build on this one.
                return
        else:
            yield frame, picture


def _telling_frames(
    decoder: Decoder, count: int, on_skip: Callable[[int, ImageError], None] | None
) -> list[int]:
    """The first frame, then again and again the one least like any that has been chosen."""
    count = min(count, _ANIMATION_PIXELS // (decoder.size[0] * decoder.size[1]))
    candidates = np.linspace(0, count - 1, min(count, _CANDIDATES)).round().astype(int).tolist()
    glimpses = np.array(
        [
            resized(picture.rgb, (_GLIMPSE, _GLIMPSE)).ravel()
            for _, picture in _rendered(decoder, candidates, 4 * _GLIMPSE, False, on_skip)
        ],
        np.float32,
    )
    chosen, change = [0], np.full(len(glimpses), np.inf)
    while len(chosen) < TELLING_FRAMES:
        change = np.minimum(change, ((glimpses - glimpses[chosen[-1]]) ** 2).mean(axis=1) ** 0.5)
        if change.max() < _LEAST_CHANGE:
            break
        chosen.append(int(change.argmax()))
    return [candidates[place] for place in sorted(chosen)]
