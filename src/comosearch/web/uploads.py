"""Reading an uploaded picture into memory, and never to the disk."""

from collections.abc import AsyncGenerator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO, Any, TypeVar

from fastapi import HTTPException, Request
from python_multipart.exceptions import FormParserError
from starlette.datastructures import UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser

from comosearch.common.errors import ImageError, InputError
from comosearch.web import limits
from comosearch.web.options import Options
from comosearch.web.responses import failures

Some = TypeVar("Some", bound=Options)

_HOW = "Send the picture as a file, in the field `image` of a multipart/form-data body."

_BODY = {
    "requestBody": {
        "required": True,
        "content": {
            "multipart/form-data": {
                "schema": {
                    "type": "object",
                    "required": ["image"],
                    "properties": {"image": {"type": "string", "format": "binary"}},
                }
            }
        },
    }
}
TAKES_AN_UPLOAD: dict[str, Any] = {"responses": failures(413, 415), "openapi_extra": _BODY}
"""What `read_upload` takes, in OpenAPI's terms."""


@dataclass(frozen=True)
class Upload:
    name: str
    file: IO[bytes]
    fields: dict[str, str]
    """The form's text fields."""

    def completing(self, options: Some) -> Some:
        """`options` from the address, with those that are fields of the form."""
        if not self.fields:
            return options
        given = options.model_dump(by_alias=True, exclude_unset=True)
        return options.model_validate(given | self.fields)

    @contextmanager
    def opened(self) -> Iterator[IO[bytes]]:
        """The file. A failure to decode it says its name."""
        try:
            with self.file:
                yield self.file
        except ImageError as error:
            raise type(error)(error.reason, self.name) from error


async def read_upload(request: Request) -> Upload:
    """Parse the form here, since FastAPI would spool any file above 1 MB to the disk."""
    _check_size(int(request.headers.get("content-length", 0)))
    if not request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
        raise HTTPException(415, _HOW)
    parser = MultiPartParser(request.headers, _counted(request), max_files=1, max_fields=16)
    parser.spool_max_size = limits.UPLOAD_BYTES
    try:
        form = await parser.parse()
    except MultiPartException as error:
        raise HTTPException(400, f"{error.message} {_HOW}") from error
    except FormParserError as error:  # Older releases of Starlette let it through.
        raise HTTPException(400, f"The form is malformed. {_HOW}") from error
    if not isinstance(image := form.get("image"), UploadFile):
        raise InputError(_HOW)
    fields = {name: value for name, value in form.items() if isinstance(value, str)}
    return Upload(image.filename or "upload", image.file, fields)


async def _counted(request: Request) -> AsyncGenerator[bytes, None]:
    """A chunked body does not say its length beforehand."""
    size = 0
    async for chunk in request.stream():
        _check_size(size := size + len(chunk))
        yield chunk


def _check_size(size: int) -> None:
    if size > limits.UPLOAD_BYTES:
        limit = f"{limits.UPLOAD_BYTES / 1e6:g} MB"
        raise HTTPException(413, f"The upload is larger than the limit of {limit}.")
