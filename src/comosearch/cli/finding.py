"""`como search`."""

import os
from typing import TYPE_CHECKING, Annotated

import typer

from comosearch.cli.filters import checked_filter
from comosearch.cli.options import (
    AsJson,
    Force,
    HtmlFile,
    IndexFolders,
    Since,
    Until,
    Within,
    paths_argument,
)
from comosearch.cli.output import emit, say, show, table
from comosearch.cli.phrases import phrase_in, say_how_it_fits, say_unseen
from comosearch.cli.streams import reader_has_left
from comosearch.common.errors import ImageError
from comosearch.common.outputs import Output, check_outputs
from comosearch.common.work import map_threads

if TYPE_CHECKING:
    from comosearch.images import Region
    from comosearch.index import Hit

app = typer.Typer()


@app.command()
def search(
    images: Annotated[list[str] | None, paths_argument("Pictures to search by.")] = None,
    text: Annotated[
        str | None,
        typer.Option(
            metavar="PHRASE", help="What the pictures show, in English. Needs the semantic preset."
        ),
    ] = None,
    k: Annotated[
        int | None,
        typer.Option("-k", min=1, help="How many hits: 10, or for a keyword alone all of them."),
    ] = None,
    region: Annotated[
        str | None,
        typer.Option(metavar="X,Y,W,H", help="Search by this box of the upright picture."),
    ] = None,
    keyword: Annotated[
        str | None, typer.Option(metavar="WORD", help="Only pictures tagged with this word.")
    ] = None,
    min_score: Annotated[
        float | None,
        typer.Option(min=0, max=1, help="Drop weaker hits. 0.5 keeps the convincing ones."),
    ] = None,
    within: Within = None,
    since: Since = None,
    until: Until = None,
    html: HtmlFile = None,
    force: Force = False,
    folders: IndexFolders = None,
    as_json: AsJson = False,
) -> None:
    """Find the pictures that look like another, that a crop was cut from, or that fit a phrase."""
    from comosearch.index import Indexes

    if not images and ((keyword is None and text is None) or region is not None):
        raise typer.BadParameter("Name a picture to search by, or give --text or --keyword alone.")
    box = None if region is None else _parse_region(region)
    check_outputs([(html, Output.PAGE)], force=force)
    results: list[tuple[str | None, list[Hit]]] = []
    with Indexes(folders or ()) as index:
        if text is None and region is None and (text := phrase_in(images or [], index)):
            images = None
        paths = [os.path.abspath(os.path.expanduser(path)) for path in images or ()]
        queries: list[str | None] = [*paths] or [None]
        where = checked_filter(index, within, since, until)
        facts = {"undated": index.undated(keyword=keyword, **where)} if since or until else {}
        if text is not None and index.reads_text():
            facts["unseen"] = index.unseen(keyword=keyword, **where)
            say_unseen(facts["unseen"])

        def answer(query: str | None) -> "list[Hit] | ImageError":
            count = k or (10 if query or text else max(len(index), 1))
            try:
                return index.search(
                    query,
                    count,
                    text=text,
                    region=box,
                    keyword=keyword,
                    min_score=min_score,
                    **where,
                )
            except ImageError as error:
                return error

        for query, hits in zip(queries, map_threads(answer, queries), strict=True):
            if isinstance(hits, ImageError):
                say(hits, prefix="Error: ")
                continue
            results.append((query, hits))
            if as_json:
                found = [hit.to_dict() for hit in hits]
                emit({"query": query or text or keyword, "hits": found} | facts)
            else:
                show_hits(" + ".join(filter(None, (query, text))) or f"Keyword: {keyword}", hits)
            if text and not query and (hits or min_score is None):
                say_how_it_fits(text, hits)
            if reader_has_left() and not html:
                raise typer.Exit
        if keyword is not None and not any(hits for _, hits in results):
            known = ", ".join(index.keywords())
            say(f"The keywords are: {known}." if known else "Tag it with `como annotate apply`.")
    if html and results:
        from comosearch.reports.sheets import write_search_sheet

        write_search_sheet(html, results, region=box, keyword=keyword, text=text)
        say(f"Wrote {html}.")
    raise typer.Exit(int(len(results) < len(queries)))


def _parse_region(text: str) -> "Region":
    try:
        x, y, width, height = map(int, text.replace(",", " ").split())
    except ValueError:
        width = height = 0
    if width < 1 or height < 1:
        message = "Give four whole numbers, with a width and height above 0, such as 40,60,300,200."
        raise typer.BadParameter(message, param_hint="--region")
    return x, y, width, height


def show_hits(title: str, hits: "list[Hit]") -> None:
    show(title)
    paged = any(hit.frame for hit in hits)
    rows = [
        (
            *(rank, f"{hit.score:.3f}", ",".join(map(str, hit.box or "-"))),
            *[hit.frame + 1] * paged,
            hit.path,
        )
        for rank, hit in enumerate(hits, 1)
    ]
    if rows:
        table(("Rank", "Score", "Confirmed at", *["Page"] * paged, "Path"), rows)
    else:
        show("No matches.")
    show("")
