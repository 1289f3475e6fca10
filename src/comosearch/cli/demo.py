"""`como demo`."""

from pathlib import Path
from typing import Annotated

import typer

from comosearch.cli.duplicates import show_checked, show_group
from comosearch.cli.finding import show_hits
from comosearch.cli.options import Force, HtmlFile
from comosearch.cli.output import progress_bar, say, show
from comosearch.cli.serve import offer_the_page
from comosearch.common.errors import InputError
from comosearch.common.outputs import Output, check_outputs
from comosearch.common.text import counted

app = typer.Typer()

_CROP, _TURNED = "Where is this crop from?", "Which photo is this, turned on its side?"
_SPARE, _CARD = "Three files were added. Which can go?", "Is all of this card in the library?"


@app.command()
def demo(
    photos: Annotated[
        Path | None, typer.Argument(metavar="[FOLDER]", help="Your photos, in place of samples.")
    ] = None,
    html: HtmlFile = None,
    force: Force = False,
) -> None:
    """Show searches, duplicates with their verdicts and a card's check, in a temporary index."""
    from tempfile import TemporaryDirectory

    from comosearch.images.samples import sample_photos, write_card, write_copies, write_edits
    from comosearch.index import Index
    from comosearch.reports.sheets import write_demo_sheet

    check_outputs([(html, Output.PAGE)], force=force)
    with TemporaryDirectory(prefix="como-") as name, Index(Path(name, "index")) as index:
        scratch = Path(name)
        with progress_bar() as progress:
            index.add([photos] if photos else sample_photos(), progress=progress)
        if not (originals := [entry.path for entry in index.entries()]):
            raise InputError(f"There are no readable pictures in {photos}.")
        show(f"Indexed {counted(len(originals), 'photo')}.")
        show("")
        crop, turned = write_edits(originals, scratch)
        queries = {_CROP: str(crop), _TURNED: str(turned)}
        searches = {asked: (query, index.search(query, 3)) for asked, query in queries.items()}
        for question, (_, hits) in searches.items():
            show_hits(question, hits)

        checked = index.check(write_card(originals, scratch))
        twin, small = write_copies(originals, scratch)
        index.add(crop, twin, small)
        with progress_bar() as progress:
            found = index.duplicates(progress=progress)
        groups = [g for g in found if any(Path(file.path).samefile(small) for file in g)]
        for group in groups:
            show_group(_SPARE, group)
        show(_CARD)
        show_checked(checked)
        show("")
        if html:
            write_demo_sheet(
                html, searches, dict(zip([_SPARE], groups, strict=False)), {_CARD: checked}
            )
            say(f"Wrote {html}.")
        show("Next: como serve, to choose your own folders in a browser; or como index ~/Pictures")
        offer_the_page(index)
