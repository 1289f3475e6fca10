"""`como serve`."""

import re
import sys
from typing import TYPE_CHECKING, Annotated
from urllib.parse import quote

import typer

from comosearch.cli.options import AsJson, IndexFolder
from comosearch.cli.output import emit, say, show
from comosearch.common.errors import require_extra
from comosearch.common.text import counted

if TYPE_CHECKING:
    from comosearch.web.server import Address

app = typer.Typer()


@app.command()
def serve(
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 8000,
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="0.0.0.0 lets in other devices, with a token.")
    ] = "127.0.0.1",
    token: Annotated[
        str | None,
        typer.Option(
            envvar="COMO_TOKEN", help="Require this token. Off loopback, one is made unless given."
        ),
    ] = None,
    folder: IndexFolder = None,
    as_json: AsJson = False,
) -> None:
    """Browse and search the index in a web page, and through a REST API."""
    # An empty value is mostly an unset shell variable, and an empty host means every address.
    if not host:
        raise typer.BadParameter("Name an address, such as 127.0.0.1.", param_hint="--host")
    if token is not None and not re.fullmatch("[!-~]+", token):
        raise typer.BadParameter("Use ASCII letters, digits and punctuation.", param_hint="--token")
    require_extra("web", "fastapi", "fastapi_offline", "python_multipart", "uvicorn")
    from comosearch.index import Index

    def announce(address: "Address") -> None:
        # A token of the user's own stays out of logs. Browsers send no fragment to any server.
        made = None if token else address.token
        url = address.url + (f"#token={quote(made)}" if made else "")
        if as_json:
            emit({"url": url, "token": made})
        else:
            show(f"Serving {counted(len(index), 'image')} at {url}")
            sys.stdout.flush()
        if not address.is_private:
            say("Other devices reach it at this machine's address. The traffic is not encrypted.")
        say("Press Ctrl-C to stop.")

    with Index(folder, create=False) as index:
        say("Getting ready...")
        from comosearch import web

        web.serve(index, host, port, token=token, on_ready=announce)
