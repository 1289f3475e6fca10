"""Opening the page in the user's browser."""

import html
import os
import sys
import tempfile
import threading
import webbrowser
from contextlib import ExitStack
from pathlib import Path

_SECONDS_TO_OPEN = 30


def open_in_browser(link: str, cleanup: ExitStack) -> None:
    """Without waiting, and not at all where the only browser would take over the terminal."""
    if sys.platform not in ("win32", "darwin"):
        if not any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER"))):
            return
        link = _page_leading_to(link, cleanup).as_uri()
    threading.Thread(target=webbrowser.open, args=[link], daemon=True).start()


def _page_leading_to(link: str, cleanup: ExitStack) -> Path:
    """Every account can read a command line here, so the token goes in a private file."""
    folder = Path.home() if Path("/snap").is_dir() else None  # A snap has a /tmp of its own.
    descriptor, name = tempfile.mkstemp(".html", "como-search-", folder)
    with open(descriptor, "w", encoding="utf-8") as file:
        file.write(f'<meta http-equiv="refresh" content="0; url={html.escape(link)}">')
    page = Path(name)
    (timer := threading.Timer(_SECONDS_TO_OPEN, page.unlink, [True])).daemon = True
    timer.start()
    cleanup.callback(page.unlink, missing_ok=True)
    return page
