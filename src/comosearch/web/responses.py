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

_STATUSES = ((ImageTooLargeError, 413), (ImageError, 415), (InputError, 422))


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
