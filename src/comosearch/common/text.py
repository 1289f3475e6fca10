"""Showing file names and keywords, whatever they contain."""

import html
import re
import unicodedata

# Control characters, bidirectional overrides, and the stand-ins for bytes that are not UTF-8.
_UNSHOWABLE = re.compile("[\0-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: object) -> str:
    """Spell out the characters that would garble a terminal or fail to encode."""
    return _UNSHOWABLE.sub(lambda match: ascii(match[0])[1:-1].replace("udc", "x"), str(text))


def html_text(text: object) -> str:
    """`printable`, and safe inside a page or one of its attributes."""
    return html.escape(printable(text))


def encodable(text: str) -> str:
    """Spell out the stand-ins for bytes that are not UTF-8."""
    return text.encode(errors="backslashreplace").decode()


def folded(text: str) -> str:
    """One spelling of a keyword or a name for every letter case and way of composing accents."""
    return unicodedata.normalize("NFKC", encodable(text).strip().casefold())


def counted(number: int, noun: str) -> str:
    """Such as "1 image" or "1,200 images"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def file_size(size: float) -> str:
    """Such as "48 kB" or "3.1 MB"."""
    return f"{size / 1e6:,.1f} MB" if size >= 1e6 else f"{max(size / 1e3, 1):.0f} kB"
