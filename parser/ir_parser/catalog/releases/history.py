"""When a name came or went, as far as the embedded catalogs show."""

from __future__ import annotations

from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

from ir_parser.catalog.model import Catalog, load
from ir_parser.catalog.releases.profile import PROFILES, SUCCESSORS, release_number


class Turn(NamedTuple):
    release: str
    added: bool
    """Whether the release added the thing, rather than removed it."""


def of_name(catalog: Catalog, owner: str, name: str) -> Turn | None:
    """Explain a member that `catalog` lacks."""
    return _turn(catalog, lambda other: bool((entry := other.find(owner)) and name in entry.members))


def of_keyword(catalog: Catalog, builtin: str, keyword: str) -> Turn | None:
    """Explain a parameter that a builtin of `catalog` lacks."""
    return _turn(catalog, lambda other: bool((entry := other.find(builtin)) and entry.takes(keyword)))


def _turn(catalog: Catalog, has: Callable[[Catalog], bool]) -> Turn | None:
    own = release_number(catalog.version)
    profiles = PROFILES | SUCCESSORS if catalog.profile.translated else PROFILES
    releases = [name for name, profile in profiles.items() if profile.exact]
    for release in releases:
        if release_number(release) > own and has(load(release)):
            return Turn(release, added=True)
    for older, newer in reversed([*pairwise(releases)]):
        if release_number(newer) <= own and has(load(older)) and not has(load(newer)):
            return Turn(newer, added=False)
    return None
