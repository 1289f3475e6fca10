"""The REST API: a request in, one call of the index, JSON out."""

from fastapi import APIRouter

from comosearch.web.responses import failures
from comosearch.web.routes import browsing, duplicates, managing, pictures, searching

router = APIRouter(prefix="/api", responses=failures(400, 401, 403, 422, 503))
for part in (searching, duplicates, browsing, pictures, managing):
    router.include_router(part.router)
