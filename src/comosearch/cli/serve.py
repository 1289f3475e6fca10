"""`como serve`."""

import secrets
import sys
from importlib.util import find_spec
from typing import TYPE_CHECKING, Annotated, Any

import typer

from comosearch.cli.options import AsJson, IndexFolder
from comosearch.cli.output import emit, say, show
from comosearch.common.errors import InputError, require_extra
from comosearch.common.text import counted

if TYPE_CHECKING:
    from comosearch.index import Index
    from comosearch.web.server import Address

WEB_MODULES = ("fastapi", "fastapi_offline", "python_multipart", "uvicorn", "watchfiles")

app = typer.Typer()


@app.command()
def serve(
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 8000,
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="0.0.0.0 lets in other devices.")
    ] = "127.0.0.1",
    token: Annotated[
        str | None,
        typer.Option(
            envvar="COMO_TOKEN", help="Require this token, not the one that is made and kept."
        ),
    ] = None,
    no_token: Annotated[
        bool, typer.Option("--no-token", help="Let every account on this machine read the index.")
    ] = False,
    allow_changes: Annotated[
        bool | None,
        typer.Option(
            "--allow-changes/--read-only",
            help="Let other devices choose folders and set files aside; or change nothing at all.",
            show_default=False,
        ),
    ] = None,
    open_browser: Annotated[
        bool | None,
        typer.Option(
            "--open/--no-open",
            help="Open the page in a browser. Unless told, only if nothing is indexed yet.",
            show_default=False,
        ),
    ] = None,
    folder: IndexFolder = None,
    as_json: AsJson = False,
) -> None:
    """Index, browse, search and tidy your pictures in a web page, and through a REST API."""
    # An empty value is mostly an unset shell variable, and an empty host means every address.
    if not host:
        raise typer.BadParameter("Name an address, such as 127.0.0.1.", param_hint="--host")
    if no_token and token is not None:
        raise typer.BadParameter("--token or COMO_TOKEN names a token.", param_hint="--no-token")
    if no_token and allow_changes:
        raise typer.BadParameter("Changes need a token.", param_hint="--no-token")
    require_extra("web", *WEB_MODULES)
    from comosearch.index import Index
    from comosearch.web.tokens import check_token

    try:
        if token is not None:
            check_token(token)
    except InputError as error:
        raise typer.BadParameter(str(error), param_hint="--token") from error

    with Index(folder, create=not no_token and allow_changes is not False) as index:
        is_empty = not len(index) and not index.followed_folders()
        if is_empty:
            say(f"Nothing is indexed in {index.folder} yet. Choose your folders in the page.")
        if open_browser is None:
            open_browser = is_empty and not as_json
        options = {"token": token, "no_token": no_token, "allow_changes": allow_changes}
        _run(index, host, port, as_json=as_json, open_browser=open_browser, **options)


def offer_the_page(index: "Index") -> None:
    """Ask whoever is at the terminal whether to show a temporary index."""
    is_asked = sys.stdin.isatty() and sys.stdout.isatty() and all(map(find_spec, WEB_MODULES))
    if is_asked and typer.confirm("Look through these photos in your browser?", default=True):
        token = secrets.token_hex()
        _run(index, "127.0.0.1", 0, token=token, allow_changes=False, open_browser=True)


def _run(index: "Index", host: str, port: int, *, as_json: bool = False, **options: Any) -> None:
    def announce(address: "Address") -> None:
        if as_json:
            emit({"url": address.link, "token": address.token})
        else:
            show(f"Serving {counted(len(index), 'image')} at {address.link}")
        if not address.is_private:
            say("Other devices reach it at this machine's address. The traffic is not encrypted.")
        say("Press Ctrl-C to stop.")

    say("Getting ready...")
    from comosearch import web

    web.serve(index, host, port, on_ready=announce, **options)
