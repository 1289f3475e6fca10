"""Grouping the copies of each picture."""

from collections import defaultdict
from collections.abc import Sequence

from scipy.cluster.hierarchy import DisjointSet

from comosearch.common.work import Progress
from comosearch.index.filters import Filter
from comosearch.index.results import Entry
from comosearch.index.retrieval.pairs import matching_pairs
from comosearch.index.retrieval.shards import Shard
from comosearch.index.store import contents, entries
from comosearch.index.store.connection import Database

_CROWD = 12


def find_groups(
    db: Database, shards: Sequence[Shard], where: Filter, *, similar: bool, progress: Progress
) -> list[list[Entry]]:
    """Groups of two or more files, the best first in each."""
    groups = DisjointSet(entries.shared_contents(db, where))
    for shard in shards:
        frames = asking = shard.frames()
        content_of = contents.contents_of(db, frames)
        for content in content_of.values():
            groups.add(content)
        while len(frames) > 1 and asking:
            before = {frame: groups.subset_size(content_of[frame]) for frame in asking}

            def is_open(first: int, second: int, of: dict[int, int] = content_of) -> bool:
                return not groups.connected(of[first], of[second])

            for pair in matching_pairs(shard, asking, frames, is_open, progress):
                if pair.looks_like_a_copy or (similar and pair.shows_the_same_thing):
                    groups.merge(content_of[pair.first], content_of[pair.second])
            # A crowd of copies fills its members' lists of neighbours, and can hide a copy that
            # is less like them. So each crowd that has grown asks again, as one picture.
            group_of = {frame: groups[content_of[frame]] for frame in frames}
            crowds = {
                group_of[frame]
                for frame in asking
                if groups.subset_size(content_of[frame]) > max(before[frame], _CROWD)
            }
            frames = list({group_of[frame]: frame for frame in reversed(frames)}.values())[::-1]
            asking = [frame for frame in frames if group_of[frame] in crowds]

    wanted = {
        *entries.shared_contents(db, where),
        *(c for c in groups if groups.subset_size(c) > 1),
    }
    files = defaultdict(list)
    for content, entry in entries.of_contents(db, wanted, where):
        files[groups[content]].append(entry)
    ordered = [sorted(group, key=_best_first) for group in files.values()]
    return sorted(ordered, key=lambda group: group[0].path)


def _best_first(entry: Entry) -> tuple[int, int, int, str]:
    """Most pixels, then most bytes, then the shortest path, as "a.jpg" is to "a copy.jpg"."""
    return -entry.width * entry.height, -entry.size, len(entry.path), entry.path
