"""Who may ask. Every request passes here before anything of it is read."""

import ipaddress
import re
import secrets
from enum import Enum, auto

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from comosearch.web.responses import failure

_HOST = re.compile(r"(?:\[(?P<ipv6>[^\]]+)\]|(?P<name>[^:]+))(?::\d*)?")
_PAGES = ("/", "/docs")
_PUBLIC = re.compile(
    r"/(docs|openapi\.json|(static|swagger)/.*)?"
)  # They hold nothing of an index.
_POSTS_THAT_READ = ("/api/search", "/api/descriptor", "/api/preview")
_PROXY_HEADERS = ("forwarded", "via", "x-forwarded-for", "x-forwarded-host", "x-real-ip")
_HEADERS = {
    "content-security-policy": (
        "default-src 'self'; img-src 'self' blob: data:; object-src 'none'; base-uri 'none'; "
        "form-action 'self'; frame-ancestors 'none'"
    ),
    "cross-origin-opener-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
}
_RAW_HEADERS = Headers(_HEADERS).raw


class Control(Enum):
    """Who may list the disk, and change the index or a file. All of them need the token."""

    NOBODY = auto()
    THIS_MACHINE = auto()
    ANY_DEVICE = auto()


def _is_loopback(host: str) -> bool:
    """Whether a name or an address can only mean this machine."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


class Guard:
    """Refuses other sites' requests, and API calls that lack the token, if there is one."""

    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self._app, self._token = app, token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return

        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.setdefault("cache-control", "no-store")
                headers.raw.extend(_RAW_HEADERS)
            await send(message)

        await (self._refusal(scope) or self._app)(scope, receive, send_guarded)

    def _refusal(self, scope: Scope) -> Response | None:
        headers = Headers(scope=scope)
        # A site that points its own name at this machine still sends that name. Where there
        # is a token, any name will do, since such a site does not have the token.
        if self._token is None and not _names_loopback(headers.get("host", "")):
            advice = "Use localhost, or start the server with a token to reach it by another name."
            return failure(400, f"The Host header does not name this machine. {advice}")
        if self._is_from_another_site(headers) and not _opens_a_page(scope, headers):
            return failure(403, "Requests from other sites are refused.")
        if self._token is not None and not _PUBLIC.fullmatch(_route(scope)):
            scheme, _, given = headers.get("authorization", "").partition(" ")
            is_right = secrets.compare_digest(given.strip().encode(), self._token.encode())
            if scheme.lower() != "bearer" or not is_right:
                detail = "This server needs its token, in the header `Authorization: Bearer TOKEN`."
                return failure(401, detail, {"www-authenticate": "Bearer"})
        return None

    def _is_from_another_site(self, headers: Headers) -> bool:
        if site := headers.get("sec-fetch-site"):
            return site not in ("same-origin", "none")
        # Browsers leave that header out on plain HTTP to another machine. A proxy may have changed
        # the Host, so it is compared only where no token keeps other sites out.
        origin = headers.get("origin") if self._token is None else None
        return origin is not None and origin.partition("://")[2] != headers.get("host")


async def refuse_changes(request: Request) -> None:
    """Keeps a server without a token read-only, whatever routes it has."""
    if request.method not in ("GET", "HEAD") and _route(request.scope) not in _POSTS_THAT_READ:
        raise HTTPException(403, "A server without a token changes nothing.")


async def require_control(request: Request) -> None:
    if reason := why_read_only(request):
        raise HTTPException(403, reason)


def why_read_only(request: Request) -> str | None:
    """Why this request may not list the disk or change anything, if it may not."""
    control, headers = request.app.state.control, request.headers
    if control is Control.NOBODY:
        return "This server only reads. `como serve --allow-changes` lets the page make changes."
    host = headers.get("host", "")
    # A browser names the page that asks in one of these. A program names none.
    page = headers.get("origin") or headers.get("referer")
    page_host = host if page is None else page.partition("://")[2].partition("/")[0]
    is_local = _names_loopback(host) and _names_loopback(page_host)
    if control is Control.THIS_MACHINE and (not is_local or any(map(headers.get, _PROXY_HEADERS))):
        return "From another device or through a proxy, changes need `como serve --allow-changes`."
    is_own = page_host in (host, headers.get("x-forwarded-host"))
    if not is_own and headers.get("sec-fetch-site") != "same-origin":
        return "Changes must come from this server's own page. A proxy must pass on the Host."
    return None


def _route(scope: Scope) -> str:
    """The path within this application, which may be mounted under a prefix."""
    path, prefix = scope["path"], scope.get("root_path", "")
    return path.removeprefix(prefix) if path.startswith(f"{prefix}/") else path


def _names_loopback(host_header: str) -> bool:
    match = _HOST.fullmatch(host_header)
    return match is not None and _is_loopback(match["ipv6"] or match["name"])


def _opens_a_page(scope: Scope, headers: Headers) -> bool:
    """A link on another site may lead here: that site sees nothing of it."""
    is_navigation = scope["method"] == "GET" and headers.get("sec-fetch-dest") == "document"
    return is_navigation and _route(scope) in _PAGES
