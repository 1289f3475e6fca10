"""From the retrieval pipeline's matches to the few pairs whose files are worth comparing."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import partial

import numpy as np

from comosearch.common.errors import ImageError
from comosearch.common.work import Progress, map_threads, tracked
from comosearch.index.duplicates.crowds import Glimpse, neighbours
from comosearch.index.duplicates.holdings import Holdings
from comosearch.index.duplicates.judging import remember
from comosearch.index.duplicates.links import Link, Links
from comosearch.index.filters import Filter
from comosearch.index.results import Entry
from comosearch.index.retrieval.pairs import (
    RERANKED,
    Finder,
    Match,
    matches_of_frames,
    matches_of_probe,
    sketches,
)
from comosearch.index.retrieval.queries import probes
from comosearch.index.retrieval.shards import Shard
from comosearch.index.searchable import Member
from comosearch.index.store import entries, verdicts
from comosearch.index.store.connection import Database
from comosearch.index.store.database import Store
from comosearch.matching.alignment import CORNERS, nearest_turn

_CROWD = 4
_MOST_LIKELY = 6


def propose(
    member: Member,
    where: Filter,
    asking: Collection[int] | None,
    holdings: Holdings,
    progress: Progress,
) -> tuple[Links, set[int]]:
    """The links of some contents or of all, and those whose links lack a file that is away."""
    links = _matched(member, where, asking, progress)
    crowded = [content for content, some in links.items() if is_crowded(some)]
    partners = {link.other for content in crowded for link in links[content] if link.is_likely}
    glimpses = load_glimpses(member.store, {*crowded, *partners}, holdings, progress, save=True)
    seen = [content for content in crowded if content in glimpses]
    nearest, clusters = neighbours(glimpses, seen)
    for content, others in nearest.items():
        links[content] = narrowed(links[content], others, glimpses[content])
    # A crowd fills its members' lists of matches, and can hide a crop. So one asks again for all.
    for cluster in clusters.subsets():
        if len(cluster) > 3 * _CROWD and (leader := next((c for c in nearest if c in cluster), 0)):
            look = partial(_beyond, member, where, holdings.entry(leader), cluster)
            links[leader] = member.store.read(look)[:2] + links[leader]
    unseen = {*crowded, *partners} - glimpses.keys()
    unfinished = {c for c in crowded if c in unseen or any(k.other in unseen for k in links[c])}
    return {c: _shortened(some, len(nearest.get(c, ()))) for c, some in links.items()}, unfinished


def _matched(
    member: Member, where: Filter, asking: Collection[int] | None, progress: Progress
) -> Links:
    """In many short readings, since a long one would hold up whatever changes the index."""

    def prepare(db: Database) -> tuple[dict[int, int], dict[str, tuple[list[int], np.ndarray]]]:
        content_of, keys = verdicts.first_frames(db, where), {}
        for shard in member.shards.of(db, where):
            frames = [frame for frame in shard.frames() if frame in content_of]
            keys[shard.model.digest] = frames, sketches(shard, frames)
        return content_of, keys

    def match(model: str, finder: Finder, frames: list[int], db: Database) -> Links:
        shards = {shard.model.digest: shard for shard in member.shards.of(db, where)}
        if not (own := shards.pop(model, None)):
            return {}
        found = {content_of[f]: some for f, some in matches_of_frames(own, finder, frames)}
        # During an upgrade, a picture and its copy may be searched under different models.
        others = [s for s in shards.values() if is_partial or len(s.frames()) >= len(own.frames())]
        for content, entry in dict(entries.of_contents(db, found if others else (), where)).items():
            found[content] += (m for shard in others for m in _matches_under(shard, entry, db))
        return {content: links_from(some, content_of) for content, some in found.items()}

    content_of, keys = member.store.read(prepare)
    is_partial = asking is not None and len(asking) < len(content_of)
    links: Links = {}
    for model, (frames, own_keys) in keys.items():
        some = [frame for frame in frames if asking is None or content_of[frame] in asking]
        finder, step = Finder(frames, own_keys, len(some), progress), 200 + len(frames) // 100
        for done in range(0, len(some), step):
            progress("Matching", done, len(some))
            links |= member.store.read(partial(match, model, finder, some[done : done + step]))
    return links


def _beyond(
    member: Member, where: Filter, entry: Entry, cluster: set[int], db: Database
) -> list[Link]:
    shards, count = member.shards.of(db, where), len(cluster) + RERANKED
    matches = (match for shard in shards for match in _matches_under(shard, entry, db, count))
    links = links_from(matches, verdicts.first_frames(db, where))
    return [link for link in links if link.is_likely and link.other not in cluster]


def _matches_under(shard: Shard, entry: Entry, db: Database, count: int = RERANKED) -> list[Match]:
    with suppress(ImageError):
        [probe] = probes(entry, None, [shard.model], [db])
        return [match for match in matches_of_probe(shard, probe, count) if _is_of_use(match)]
    return []


def _is_of_use(match: Match) -> bool:
    return match.shows_the_same_thing or _is_likely(match)


def _is_likely(match: Match) -> bool:
    """The pipeline's own guess, or a frame that lies square inside the other, as a crop does."""
    if match.looks_like_a_copy or match.placement is None:
        return match.looks_like_a_copy
    for way in (match.placement, np.linalg.inv(match.placement)):
        is_square = np.sort(np.abs(way[:2, :2]), axis=1)[:, 0].max() < 0.006
        if is_square and np.abs(way @ CORNERS)[:2].max() < 0.508:
            return True
    return False


def links_from(matches: Iterable[Match], content_of: Mapping[int, int]) -> list[Link]:
    links: dict[int, Link] = {}
    for match in sorted(matches, key=lambda match: -match.score):
        if match.frame in content_of and _is_of_use(match):
            other = content_of[match.frame]
            link = Link(other, _is_likely(match), match.shows_the_same_thing, match.placement)
            links.setdefault(other, link)
    return list(links.values())


def is_crowded(links: Sequence[Link]) -> bool:
    return sum(map(_is_whole_frame, links)) >= _CROWD


def _is_whole_frame(link: Link) -> bool:
    return link.is_likely and (
        link.placement is None or nearest_turn(link.placement, 0.03) is not None
    )


def narrowed(links: Sequence[Link], nearest: Sequence[int], glimpse: Glimpse) -> list[Link]:
    """The `nearest` first. Of a page, the rest of its crowd are other pages."""
    rest = (
        link._replace(is_likely=False) if glimpse.is_graphic and _is_whole_frame(link) else link
        for link in links
        if link.other not in nearest
    )
    return [*(Link(other, True, True) for other in dict.fromkeys(nearest)), *rest]


def _shortened(links: Sequence[Link], nearest: int) -> list[Link]:
    kept = [link for link in links if link.is_likely][: max(_MOST_LIKELY, nearest + 2)]
    others = {link.other for link in kept}
    similar = (link for link in links if link.is_similar and link.other not in others)
    return [*kept, *(link._replace(is_likely=False) for link in similar)]


def load_glimpses(
    store: Store, wanted: Collection[int], holdings: Holdings, progress: Progress, *, save: bool
) -> dict[int, Glimpse]:
    """Those of the `wanted` contents that can be had, and of every other crowd that is known."""
    if not wanted:
        return {}
    glimpses = {
        c: Glimpse.from_bytes(record) for c, record in store.read(verdicts.glimpses).items()
    }
    holdings.look_at({*wanted, *glimpses})

    def glimpse(content: int) -> Glimpse | None:
        for file in holdings.readable(content):
            with suppress(ImageError):
                return Glimpse.of(file.entry.path, file.entry.width * file.entry.height)
        return None

    missing = sorted(set(wanted) - glimpses.keys())
    made = tracked(map_threads(glimpse, missing), "Looking closer", len(missing), progress)
    new = {content: each for each, content in zip(made, missing, strict=True) if each}
    if save and new:
        records = {content: each.to_bytes() for content, each in new.items()}
        remember(store, lambda db: verdicts.put_glimpses(db, records))
    present = [content for content in glimpses | new if holdings.files(content)]
    present.sort(key=lambda content: holdings.entry(content).digest)
    sizes = ((content, holdings.entry(content)) for content in present)
    return {
        content: (new.get(content) or glimpses[content])._replace(pixels=entry.width * entry.height)
        for content, entry in sizes
    }
