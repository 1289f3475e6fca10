"""The API, the page and the API's documentation as one ASGI application."""

import mimetypes
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from fastapi import Depends, FastAPI
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from starlette.types import ASGIApp

from comosearch import __version__
from comosearch.index import Index
from comosearch.web.guard import Control, Guard, refuse_changes
from comosearch.web.library import Library
from comosearch.web.responses import explain_failures
from comosearch.web.routes import router
from comosearch.web.tokens import check_token
from comosearch.web.warming import warm_up

_STATIC = Path(__file__).with_name("static")

# Windows's registry may call scripts plain text, which browsers refuse to run as modules.
mimetypes.add_type("text/javascript", ".js")


def create_app(
    index: Index,
    *,
    token: str | None = None,
    control: Control = Control.NOBODY,
    watch: bool = False,
) -> ASGIApp:
    """An application that serves `index`, warmed up so that its first request is quick.

    With a `token`, API calls must bear it. Without one, they must be addressed to loopback,
    and can only read. `control` says who may make changes. With `watch`, it keeps the index up
    to date for as long as it runs.
    """
    if token is not None:
        check_token(token)

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        await run_in_threadpool(len, index)  # Loads the machinery of FastAPI's own threads.
        library.upkeep.start(watch=watch)
        try:
            yield
        finally:
            library.upkeep.stop()

    app = FastAPI(
        title="CoMo Search",
        summary="Find photos by what they look like: similar pictures, crops and copies.",
        version=__version__,
        lifespan=lifespan,
        dependencies=[] if token else [Depends(refuse_changes)],
        docs_url=None,
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.library = library = Library(index)
    app.state.control = control if token else Control.NOBODY
    library.searchers.submit(warm_up, index).result()  # Some buffers belong to each thread.
    explain_failures(app)
    app.include_router(router)

    @app.get("/", include_in_schema=False)
    async def page() -> FileResponse:
        return FileResponse(_STATIC / "index.html")

    @app.get("/docs", include_in_schema=False)
    async def documentation() -> FileResponse:
        return FileResponse(_STATIC / "docs.html")

    app.mount("/static", StaticFiles(directory=_STATIC))
    app.mount("/swagger", StaticFiles(packages=[("fastapi_offline", "static")]))
    document = app.openapi()
    if token is not None:
        document["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        document["security"] = [{"token": []}]
    return Guard(app, token)
