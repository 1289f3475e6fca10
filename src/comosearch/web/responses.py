"""Answers as JSON, failures included."""

import json
from collections.abc import Mapping
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import ValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from comosearch.common.errors import ComoError, ImageError, ImageTooLargeError, InputError
from comosearch.common.text import printable
from comosearch.web.answers import Failure

_STATUSES = ((ImageTooLargeError, 413), (ImageError, 415), (InputError, 422))
_FAILURES = {
    400: "The request is malformed, or its Host header is not allowed.",
    401: "The server has a token, and the request lacks it.",
    403: "The request came from another site, or may not change anything.",
    404: "The index has no image with this id.",
    409: "The file or the group has changed since it was listed.",
    410: "The image's file is gone or cannot be read.",
    413: "The upload is past the byte limit or the pixel limit.",
    415: "The upload is not a readable picture in a multipart form.",
    422: "A parameter is not usable.",
    503: "The index cannot be read.",
}


def failures(*statuses: int) -> dict[int | str, dict[str, Any]]:
    """How a route may fail, for the OpenAPI document."""
    return {code: {"model": Failure, "description": _FAILURES[code]} for code in statuses}


READS_A_FILE = failures(404, 409, 410)


class Json(JSONResponse):
    """ASCII, as the command line prints it, so that a path of any bytes survives."""

    def render(self, content: Any) -> bytes:
        return json.dumps(content, separators=(",", ":")).encode()


def failure(status: int, detail: object, headers: Mapping[str, str] | None = None) -> Json:
    """The one form that every error takes."""
    return Json({"detail": printable(detail)}, status, headers)


def explain_failures(app: FastAPI) -> None:
    """Have `app` answer each kind of exception with its status and a sentence."""
    expected = (HTTPException, RequestValidationError, ValidationError, ComoError, ClientDisconnect)
    for kind in (*expected, Exception):
        app.add_exception_handler(kind, _explain)


async def _explain(request: Request, error: Exception) -> Json:
    if isinstance(error, HTTPException):
        return failure(error.status_code, error.detail, error.headers)
    if isinstance(error, RequestValidationError | ValidationError):
        faults = (f"{fault['loc'][-1]}: {fault['msg']}." for fault in error.errors())
        return failure(422, " ".join(faults))
    if isinstance(error, ClientDisconnect):
        return failure(400, "The upload was cut off.")
    if isinstance(error, ComoError):
        status = next((status for kind, status in _STATUSES if isinstance(error, kind)), 503)
        return failure(status, error)
    return failure(500, "The server failed. The terminal that runs it has the details.")
