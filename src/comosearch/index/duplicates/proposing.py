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
from comosearch.index.retrieval.pairs import RERANKED, Match, matches_of_frames, matches_of_probe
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
    links = member.store.read(lambda db: _matched(db, member, where, asking, progress))
    crowded = [content for content, some in links.items() if is_crowded(some)]
    partners = {link.other for content in crowded for link in links[content] if link.is_likely}
    glimpses = load_glimpses(member.store, {*crowded, *partners}, holdings, progress, save=True)
    nearest, clusters = neighbours(
        glimpses, [content for content in crowded if content in glimpses]
    )
    for content, others in nearest.items():
        links[content] = narrowed(links[content], others, glimpses[content])
    # A crowd fills its members' lists of matches, and can hide a crop. So one asks again for all.
    for cluster in clusters.subsets():
        if len(cluster) > 3 * _CROWD and (leader := next((c for c in nearest if c in cluster), 0)):
            look = partial(_beyond, member, where, holdings.entry(leader), cluster)
            links[leader] = member.store.read(look)[:2] + links[leader]
    unfinished = {
        content
        for content in crowded
        if any(
            c not in glimpses for c in (content, *(k.other for k in links[content] if k.is_likely))
        )
    }
    return {content: shortened(some) for content, some in links.items()}, unfinished


def _matched(
    db: Database, member: Member, where: Filter, asking: Collection[int] | None, progress: Progress
) -> Links:
    content_of, shards = verdicts.first_frames(db, where), member.shards.of(db, where)
    matches: dict[int, list[Match]] = {}
    for number, shard in enumerate(shards := sorted(shards, key=lambda s: len(s.frames()))):
        frames = [frame for frame in shard.frames() if frame in content_of]
        some = [frame for frame in frames if asking is None or content_of[frame] in asking]
        for frame, found in zip(
            some, matches_of_frames(shard, some, frames, progress), strict=True
        ):
            matches[content_of[frame]] = [match for match in found if _is_of_use(match)]
        # During an upgrade, a picture and its copy may be searched under different models.
        for other in shards if asking and len(asking) < len(content_of) else shards[number + 1 :]:
            if other is not shard:
                for content, entry in entries.of_contents(db, [content_of[f] for f in some], where):
                    matches[content] += _matches_under(other, entry, db)
    return {content: links_from(found, content_of) for content, found in matches.items()}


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


def shortened(links: Sequence[Link]) -> list[Link]:
    likely = [link for link in links if link.is_likely]
    kept = (
        likely[:_MOST_LIKELY]
        + [link for link in likely[_MOST_LIKELY:] if link.placement is None][:8]
    )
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
    return {content: new.get(content) or glimpses[content] for content in present}
