"""The server's token, which is kept so that links and scripts outlive a restart."""

import hashlib
import os
import re
import secrets
import sys
from contextlib import suppress
from pathlib import Path

import platformdirs

from comosearch.common.errors import InputError
from comosearch.common.files import replacing

_BYTES = 24


def check_token(token: str) -> None:
    """Refuse what cannot go in a header. An empty token is mostly an unset shell variable."""
    if not re.fullmatch("[!-~]+", token):
        raise InputError("A token is made of ASCII letters, digits and punctuation.")


def kept_token(index_folder: Path) -> str:
    """This user's token for an index. If it cannot be stored, it lasts for one run.

    It is not in the index's folder, which may be read-only, or on a drive without permissions.
    """
    name = hashlib.sha256(os.fsencode(index_folder)).hexdigest()[:16]
    file = platformdirs.user_config_path("como-search", appauthor=False) / "tokens" / name
    with suppress(OSError, ValueError):
        token = file.read_text("ascii").strip()
        if _is_private(file) and re.fullmatch(f"[0-9a-f]{{{2 * _BYTES}}}", token):
            return token
    token = secrets.token_hex(_BYTES)
    with suppress(OSError), replacing(file, mode=0o600) as stored:
        stored.write(f"{token}\n".encode())
    return token


def _is_private(file: Path) -> bool:
    if sys.platform == "win32":  # The profile's access list keeps others out.
        return True
    facts = file.stat()
    return facts.st_uid == os.getuid() and not facts.st_mode & 0o077
