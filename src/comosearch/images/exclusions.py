"""What the user asked to leave out of a folder: shell patterns for a name or a path."""

import os
from collections.abc import Collection, Mapping
from fnmatch import fnmatchcase
from typing import NamedTuple

from comosearch.common.paths import lineage, rebased
from comosearch.common.text import folded

Exclusions = Mapping[str, Collection[str]]
"""Patterns, by the canonical folder that they were given for. They rule all that lies under it."""


class Rule(NamedTuple):
    """A folder's patterns, as they apply in a folder under it."""

    patterns: tuple[str, ...]
    between: str
    """The way from the one folder to the other, such as "2020/raw/"."""

    def excludes(self, name: str, path: str) -> bool:
        name = _comparable(name)
        # Equality too, because the brackets of "[2024] Trip" mean something else in a pattern.
        return any(
            spelling == pattern or fnmatchcase(spelling, pattern)
            for spelling in (name, self.between + name, _comparable(path))
            for pattern in self.patterns
        )

    def inside(self, name: str) -> "Rule":
        return Rule(self.patterns, f"{self.between}{_comparable(name)}/")


def rules_in(folder: str, exclusions: Exclusions) -> set[Rule]:
    """The rules of a folder and of those above it."""
    return {
        Rule(tuple(map(_pattern, exclusions[above])), _between(above, folder))
        for above in (lineage(folder) if exclusions else ())
        if exclusions.get(above)
    }


def is_excluded(path: str, exclusions: Exclusions) -> bool:
    """Whether a pattern matches `path`, or a folder above it."""
    return any(
        rule.excludes(os.path.basename(step), step)
        for step in lineage(path)
        for rule in rules_in(os.path.dirname(step), exclusions)
    )


def carried(patterns: Collection[str], given_for: str, old: str, new: str) -> list[str]:
    """Patterns that leave out of `new` what those `given_for` a folder left out of `old` in it."""
    depth, result = _between(given_for, old).count("/"), []
    for pattern in patterns:
        steps, start = _pattern(pattern).split("/"), _comparable(old)
        result.append(pattern)
        if _pattern(pattern).startswith(f"{start}/"):
            result.append(_comparable(new) + _pattern(pattern).removeprefix(start))
        elif len(steps) > depth > 0 and fnmatchcase(
            _between(given_for, old), "/".join([*steps[:depth], ""]).replace("[", "[[]")
        ):
            result.append("/".join(steps[depth:]))
    return result


def _between(above: str, folder: str) -> str:
    return f"{_comparable(rebased(folder, above, ''))}/" if folder != above else ""


def _pattern(text: str) -> str:
    return _comparable(os.path.expanduser(text)).removeprefix("./").rstrip("/")


def _comparable(text: str) -> str:
    return folded(text).replace(os.sep, "/")
