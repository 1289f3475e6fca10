"""Contact sheets: one HTML file with its pictures inside, for looking at results."""

import os
from base64 import b64encode
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from comosearch.common.errors import ImageError, InputError
from comosearch.common.files import PathLike, replacing
from comosearch.common.text import counted, file_size, html_text
from comosearch.common.work import map_threads
from comosearch.images import Region, load_picture, thumbnail
from comosearch.index import Checked, Entry, Group, Hit

_SIDE = 320


class _Card(NamedTuple):
    path: str
    badge: str
    facts: str = ""
    entry: Entry | None = None
    region: Region | None = None
    note: str = ""


_Row = tuple[str, list[_Card]]


def write_search_sheet(
    file: PathLike,
    results: Sequence[tuple[str | None, list[Hit]]],
    *,
    region: Region | None = None,
    keyword: str | None = None,
    text: str | None = None,
) -> None:
    """A row for each query's path, with its hits and the matched areas outlined."""
    rows = []
    for query, hits in results:
        title = " + ".join(filter(None, (query and os.path.basename(query), text)))
        rows.append(_search_row(title or f"Keyword: {keyword}", query, hits, region))
    _write(file, "Search results", rows)


def write_duplicates_sheet(file: PathLike, groups: Sequence[Group]) -> None:
    """A row for each group, with each file's relation to the keeper and the reason."""
    rows = [_group_row(f"Group {number}", group) for number, group in enumerate(groups, 1)]
    _write(file, "Duplicates" if groups else "No duplicates", rows)


def write_demo_sheet(
    file: PathLike,
    searches: Mapping[str, tuple[str, list[Hit]]],
    groups: Mapping[str, Group],
    checks: Mapping[str, Sequence[Checked]],
) -> None:
    """A row for each question, with its answer."""
    rows = [_search_row(question, *answer) for question, answer in searches.items()]
    rows += [_group_row(question, group) for question, group in groups.items()]
    for question, checked in checks.items():
        rows.append(
            (question, [_Card(each.path, each.status, note=each.reason) for each in checked])
        )
    _write(file, "What como-search does", rows)


def _search_row(
    title: str, query: str | None, hits: list[Hit], region: Region | None = None
) -> _Row:
    cards = [_Card(query, "Query", region=region)] if query else []
    cards += [_card(hit, f"{hit.score:.2f}{' confirmed' * hit.confirmed}") for hit in hits]
    return title if hits else f"{title}: no matches", cards


def _group_row(title: str, group: Group) -> _Row:
    gain = f"{file_size(group.reclaimable)} to gain" if group.reclaimable else "all to keep"
    cards = [_card(each, each.relation)._replace(note=each.reason) for each in group]
    return f"{title} ({counted(len(group), 'file')}, {gain})", cards


def _card(entry: Entry, badge: str) -> _Card:
    page = f", page {entry.frame + 1}" if entry.frame else ""
    facts = f"{entry.width} × {entry.height}, {file_size(entry.size)}{page}"
    return _Card(entry.path, badge, facts, entry)


def _write(file: PathLike, title: str, rows: list[_Row]) -> None:
    head = Path(__file__).with_name("sheet.html").read_text().replace("$title", title)
    figures = map_threads(_figure, (card for _, cards in rows for card in cards))
    with replacing(file, mode=0o600) as page:  # It holds private pictures.
        page.write(head.encode())
        for heading, cards in rows:
            page.write(f"<h2>{html_text(heading)}</h2>\n<section>\n".encode())
            page.writelines(next(figures).encode() for _ in cards)
            page.write(b"</section>\n")


def _figure(card: _Card) -> str:
    try:
        frame = card.entry.frame if card.entry else 0
        picture = load_picture(card.path, _SIDE, region=card.region, frame=frame)
    except (ImageError, InputError) as error:  # It may have lost pages since it was indexed.
        drawing = f"<p>{html_text(getattr(error, 'reason', str(error)))}</p>"
    else:
        size = f'width="{picture.width}" height="{picture.height}"'
        source = b64encode(thumbnail(picture.rgb, _SIDE)).decode()
        drawing = (
            f'<svg viewBox="0 0 {picture.width} {picture.height}" role="img">'
            f'<image {size} href="data:image/jpeg;base64,{source}"/>'
            f"{_polygon(card.entry.outline or () if isinstance(card.entry, Hit) else ())}</svg>"
        )
    name = os.path.basename(card.path)
    badge = f"<mark>{card.badge}</mark>" if card.badge else ""
    return (
        f"<figure>{drawing}{badge}<figcaption><b>{html_text(name)}</b>"
        f"{html_text(card.note)}<span>{card.facts}</span><span>{html_text(card.path)}</span>"
        "</figcaption></figure>\n"
    )


def _polygon(corners: Iterable[tuple[float, float]]) -> str:
    points = " ".join(f"{x},{y}" for x, y in corners)
    return f'<polygon points="{points}"/>' if points else ""
