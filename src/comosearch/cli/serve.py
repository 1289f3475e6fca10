"""`como serve`."""

from typing import TYPE_CHECKING, Annotated

import typer

from comosearch.cli.options import AsJson, IndexFolder
from comosearch.cli.output import emit, say, show
from comosearch.common.errors import InputError, require_extra
from comosearch.common.text import counted

if TYPE_CHECKING:
    from comosearch.web.server import Address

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
    folder: IndexFolder = None,
    as_json: AsJson = False,
) -> None:
    """Browse and search the index in a web page, and through a REST API."""
    # An empty value is mostly an unset shell variable, and an empty host means every address.
    if not host:
        raise typer.BadParameter("Name an address, such as 127.0.0.1.", param_hint="--host")
    if no_token and token is not None:
        raise typer.BadParameter("--token or COMO_TOKEN names a token.", param_hint="--no-token")
    require_extra("web", "fastapi", "fastapi_offline", "python_multipart", "uvicorn")
    from comosearch.index import Index
    from comosearch.web.tokens import check_token

    try:
        if token is not None:
            check_token(token)
    except InputError as error:
        raise typer.BadParameter(str(error), param_hint="--token") from error

    def announce(address: "Address") -> None:
        if as_json:
            emit({"url": address.link, "token": address.token})
        else:
            show(f"Serving {counted(len(index), 'image')} at {address.link}")
        if not address.is_private:
            say("Other devices reach it at this machine's address. The traffic is not encrypted.")
        say("Press Ctrl-C to stop.")

    with Index(folder, create=False) as index:
        say("Getting ready...")
        from comosearch import web

        web.serve(index, host, port, token=token, no_token=no_token, on_ready=announce)
