"""Listening on an address, with a token unless it is loopback and the user wants none."""

import asyncio
import ipaddress
import logging
import socket
from collections.abc import Callable
from contextlib import ExitStack
from typing import NamedTuple
from urllib.parse import quote

import uvicorn

from comosearch.common.errors import ComoError, InputError
from comosearch.index import Index
from comosearch.web.app import create_app
from comosearch.web.guard import Control
from comosearch.web.opening import open_in_browser
from comosearch.web.tokens import kept_token

_SECONDS_TO_FINISH = 2


class Address(NamedTuple):
    url: str
    token: str | None
    is_private: bool
    """Whether only this machine can connect."""

    @property
    def link(self) -> str:
        """What opens the page. The token is in the fragment, which browsers send to no server."""
        return self.url + (f"#token={quote(self.token, safe='')}" if self.token else "")


def serve(
    index: Index,
    host: str = "127.0.0.1",
    port: int = 8000,
    *,
    token: str | None = None,
    no_token: bool = False,
    allow_changes: bool | None = None,
    open_browser: bool = False,
    on_ready: Callable[[Address], object] = lambda address: print(address.link, flush=True),
) -> None:
    """Serve `index` until interrupted, to those who have `token`, or else the one kept for it.

    With `no_token`, every account on this machine may read it, and none may change anything.
    Otherwise the index is kept up to date, and the page may make changes on loopback. With
    `allow_changes` it may from anywhere, and if that is False, the index is only read.
    """
    if no_token and allow_changes:
        raise InputError("Changes need a token.")
    if no_token and token is not None:
        raise InputError("Give a token or no_token, not both.")
    with _listen(host, port) as listener, ExitStack() as cleanup:
        bound, port = listener.getsockname()[:2]
        ip = ipaddress.ip_address(bound)
        if no_token and not ip.is_loopback:
            raise InputError(f"Other devices can reach {host}, so serving there needs a token.")
        if token is None and not no_token:
            token = kept_token(index.folder)
        watch = token is not None and allow_changes is not False
        control = Control.THIS_MACHINE if watch and ip.is_loopback else Control.NOBODY
        control = Control.ANY_DEVICE if allow_changes else control
        config = uvicorn.Config(
            create_app(index, token=token, control=control, watch=watch),
            ws="none",
            log_level="warning",
            access_log=False,  # It would list which pictures and keywords were asked for.
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=_SECONDS_TO_FINISH,
        )
        # A malformed form is the client's fault, and the client is told.
        logging.getLogger("python_multipart").setLevel(logging.ERROR)
        logging.getLogger("uvicorn.error").addFilter(_is_news)
        if ip.is_unspecified:
            bound = "127.0.0.1" if ip.version == 4 else "::1"
        name = bound if ip.version == 4 else f"[{bound}]"
        address = Address(f"http://{name}:{port}/", token, ip.is_loopback)

        class Server(uvicorn.Server):
            async def startup(self, sockets: list[socket.socket] | None = None) -> None:
                await super().startup(sockets)
                on_ready(address)
                if open_browser:
                    open_in_browser(address.link, cleanup)

        Server(config).run([listener])


def _is_news(record: logging.LogRecord) -> bool:
    """A request that was cut short by stopping the server deserves no traceback."""
    return not (record.exc_info and isinstance(record.exc_info[1], asyncio.CancelledError))


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except (OSError, TypeError) as error:  # The second is for a name that cannot be encoded.
        reason = str(getattr(error, "strerror", error)).partition(" (while")[0]
        advice = "Choose another with --host or --port."
        raise ComoError(f"Cannot listen on {host}, port {port}: {reason}. {advice}") from error
    # Connections inherit this. Without it, an answer's body may wait 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
