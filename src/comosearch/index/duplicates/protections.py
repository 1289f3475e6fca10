"""Why a spare file must stay where it is: something else counts on finding it there."""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import cache, cached_property

from comosearch.common.paths import canonical, is_within, lineage
from comosearch.common.text import folded
from comosearch.images.suffixes import IMAGE_SUFFIXES, RAW_SUFFIXES
from comosearch.index.duplicates.aliases import targets_of
from comosearch.index.duplicates.labels import labels_of

_BUNDLE = re.compile(
    r".*\.((migrated)?(photos?|ap)library|lrlibrary|lrdata|cocatalog|library|fcpbundle)"
    r"|i?photo library"
)
_CATALOGUE = re.compile(r"digikam4\.db|\.immich|.*\.(lrcat|cosessiondb)|kphotoalbum\.xml")


class Protections:
    def __init__(self, roots: Collection[str]) -> None:
        self._roots = roots
        self._names = cache(_names_in)
        self._by_stem = cache(self._names_by_stem)
        self._is_managed = cache(self._is_a_managers)

    def reason(self, path: str, keeper: str) -> str | None:
        if library := next(filter(self._is_managed, lineage(os.path.dirname(path))), None):
            return f"it is in a photo manager's library, {library}"
        if partner := self._partner(path):
            return f"it belongs with {partner}"
        if link := self._links.get(path) or self._links.get(_ending(path.split(os.sep))):
            return f"{link} links to it"
        if (labels := labels_of(path)) and labels - labels_of(keeper):
            return "it has tags or a comment in the file manager, which its keeper lacks"
        return None

    def _is_a_managers(self, folder: str) -> bool:
        names, own = set(map(folded, self._names(folder))), folded(os.path.basename(folder))
        if _BUNDLE.fullmatch(own) or any(map(_CATALOGUE.fullmatch, names)):
            return True
        beside = set(map(folded, self._names(os.path.dirname(folder))))
        is_immichs = own in ("library", "upload") and bool(beside & {"thumbs", "encoded-video"})
        return is_immichs or (own == "originals" and bool(beside & {"storage", "sidecar"}))

    def _partner(self, path: str) -> str | None:
        """A sidecar, a Live Photo's video, or the other half of a RAW and JPEG pair."""
        folder, name = os.path.split(path)
        own = folded(name)
        stem = os.path.splitext(own)[0]
        stems = stem, re.sub(r"^img_e?(?=\d)", "img_o", stem), stem.replace("img_e", "img_")
        for other in (n for each in stems for n in self._by_stem(folder).get(each, ())):
            is_raw = own.endswith(RAW_SUFFIXES) or folded(other).endswith(RAW_SUFFIXES)
            if other != name and (is_raw or not folded(other).endswith(IMAGE_SUFFIXES)):
                return other
        return None

    def _names_by_stem(self, folder: str) -> dict[str, list[str]]:
        """Under each part that ends before a dot, as "a.jpg.xmp" belongs with "a.jpg"."""
        names = defaultdict(list)
        for name in self._names(folder):
            for dot in re.finditer(r"\.", spelling := folded(name)):
                names[spelling[: dot.start()]].append(name)
        return names

    @cached_property
    def _links(self) -> dict[str | tuple[str, ...], str]:
        """For each file that a link, shortcut or alias in the library leads to, such a link."""
        links: dict[str | tuple[str, ...], str] = {}
        waiting, visited = list(self._roots), set(self._roots)
        while waiting:
            with suppress(OSError), os.scandir(folder := waiting.pop()) as listing:
                for entry in listing:
                    with suppress(OSError):
                        path = canonical(entry.path) if entry.is_symlink() else entry.path
                        if entry.is_dir():
                            if path not in visited and not is_within(folder, path):
                                visited.add(path)
                                waiting.append(path)
                        elif entry.is_symlink():
                            links[path] = entry.path
                        else:
                            links |= {_ending(each): entry.path for each in targets_of(entry)}
        return links


def _ending(parts: Sequence[str]) -> tuple[str, ...]:
    """A shortcut still finds its target when a drive is renamed, so a folder and name will do."""
    return tuple(map(folded, parts[-2:]))


def _names_in(folder: str) -> list[str]:
    with suppress(OSError):
        return sorted(os.listdir(folder))
    return []
