"""What one index, and several together, can be asked."""

import os
from collections import Counter
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self, TypeVar, Unpack

from comosearch.common.errors import InputError
from comosearch.common.work import Progress, no_progress
from comosearch.index.filters import Filter, Where, canonical_paths, parse_date
from comosearch.index.results import Entry, Hit
from comosearch.index.store import entries, keywords, models
from comosearch.index.store.connection import Database
from comosearch.index.store.database import Store
from comosearch.index.store.places import load_places

if TYPE_CHECKING:
    from comosearch.images import Region, Source
    from comosearch.index.retrieval.shards import Shards

Result = TypeVar("Result")


class Member:
    """One index's store, and what searching it keeps in memory."""

    def __init__(self, store: Store) -> None:
        self.store = store

    @cached_property
    def shards(self) -> "Shards":
        from comosearch.index.retrieval.shards import Shards

        return Shards(self.store)

    def filter(self, db: Database, where: Where, keyword: str | None = None) -> Filter:
        if unknown := where.keys() - Where.__annotations__.keys():
            raise TypeError(f"There is no argument {min(unknown)!r}.")
        within = where.get("within")
        if folders := canonical_paths(() if within is None else within):
            folders = load_places(db).spell(folders)
        dates = parse_date(where.get("since")), parse_date(where.get("until"))
        return Filter(tuple(sorted(folders)), *dates, keyword)


class Searchable:
    """Every method that takes `within`, `since` and `until` sees only the files that pass them."""

    _members: list[Member]

    def search(
        self,
        query: "Source | Entry | None" = None,
        k: int = 10,
        *,
        text: str | None = None,
        region: "Region | None" = None,
        keyword: str | None = None,
        min_score: float | None = None,
        offset: int = 0,
        **where: Unpack[Where],
    ) -> list[Hit]:
        """The `k` pictures most like `query`, best first, after skipping `offset` of them.

        `query` is a path, a file's bytes, a Pillow image, an array, or an entry of any index.
        `region` is a box of it, as x, y, width, height in upright pixels. `keyword` keeps only
        pictures tagged with it; with no query, it lists them by confidence.

        `text` is an English phrase, alone or beside a `query`, for the semantic preset. Alone, it
        gives no hits if it fits no picture, unless there is a `min_score`.
        """
        least = min_score or 0
        if k < 1 or offset < 0 or not 0 <= least <= 1:
            raise InputError("k must be at least 1, offset at least 0, and min_score from 0 to 1.")
        if query is None and ((keyword is None and text is None) or region is not None):
            raise InputError("Give a picture to search by, or a text or keyword and no region.")

        def by_keyword(views: list[tuple[Member, Database]]) -> list[Hit]:
            found = (
                hit
                for member, db in views
                for hit in keywords.hits_with(
                    db, member.filter(db, where, keyword), offset + k, least
                )
            )
            hits: dict[str, Hit] = {}
            for hit in sorted(found, key=lambda hit: (-hit.score, os.fsencode(hit.path))):
                hits.setdefault(hit.path, hit)
            return list(hits.values())

        def by_features(views: list[tuple[Member, Database]]) -> list[Hit]:
            from comosearch.index.retrieval.searching import Searched, search

            indexes = [
                Searched(
                    db,
                    models.load_current(db),
                    each.shards.of(db, each.filter(db, where, keyword)),
                )
                for each, db in views
            ]
            if text is not None:
                from comosearch.index.retrieval.phrases import search_by_phrase

                return search_by_phrase(indexes, text, query, region, offset + k, min_score)
            assert query is not None
            return search(indexes, query, region, offset + k, least)

        is_listing = query is None and text is None
        return self._read(by_keyword if is_listing else by_features)[offset : offset + k]

    def search_many(
        self,
        queries: "Iterable[Source]",
        k: int = 10,
        *,
        progress: Progress = no_progress,
        **options: Any,
    ) -> list[list[Hit]]:
        """The hits that `search`, with these options, gives for each query. It uses every core."""
        from comosearch.index.bulk import search_many

        return search_many(lambda query: self.search(query, k, **options), queries, progress)

    def reads_text(self) -> bool:
        """Whether `search` takes a `text`."""
        return any(m.store.read(models.load_current).embedding for m in self._members)

    def unseen(self, *, keyword: str | None = None, **where: Unpack[Where]) -> int:
        """How many files pass the filters, but have no embedding yet for a `text` to find."""

        def count(member: Member, db: Database) -> int:
            rows = [row for row in models.all_models(db) if row.frames]
            blind = [row.id for row in rows if not models.load(db, row.digest).embedding]
            return entries.count_under(db, member.filter(db, where, keyword), blind) if blind else 0

        return self._read(lambda views: sum(count(*view) for view in views))

    def count(self, *, keyword: str | None = None, **where: Unpack[Where]) -> int:
        """How many files pass the filters."""
        return self._sum(entries.count, where, keyword)

    def undated(self, *, keyword: str | None = None, **where: Unpack[Where]) -> int:
        """How many files `since` or `until` leaves out for having no date."""
        return self._sum(entries.count_undated, where, keyword)

    def keywords(self) -> dict[str, int]:
        """How many files have each keyword, the commonest first."""
        each = (Counter(member.store.read(keywords.counts)) for member in self._members)
        return dict(sum(each, Counter[str]()).most_common())

    def __len__(self) -> int:
        return self.count()

    def close(self) -> None:
        """Release the database. Everything is saved as it happens."""
        for member in self._members:
            member.store.close()
            vars(member).pop("shards", None)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _sum(
        self, count: Callable[[Database, Filter], int], where: Where, keyword: str | None
    ) -> int:
        return self._read(
            lambda views: sum(count(db, m.filter(db, where, keyword)) for m, db in views)
        )

    def _read(
        self,
        work: Callable[[list[tuple[Member, Database]]], Result],
        views: tuple[tuple[Member, Database], ...] = (),
    ) -> Result:
        """Give `work` one unchanging view of each index."""
        if len(views) == len(self._members):
            return work(list(views))
        member = self._members[len(views)]
        return member.store.read(lambda db: self._read(work, (*views, (member, db))))
