"""Finds, from the text alone, the code that may use a script. Other files never load the host evaluator."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from ir_parser.script.syntax_facts import pages
from ir_parser.syntax.fragments import Fragment, per_fragment
from ir_parser.syntax.tree import Tree

_SCHEDULES = ("Schedule(", "Schedule)", "Schedule,", "sch.", ".get_loops(", ".get_sblock(")
_USES = (*_SCHEDULES, "VirtualMachine(", ".specialize(", "tvm.compile(", ".build(", " compile(", " build(")
_KEY = re.compile(r"\[[\"']")
_OWNER = re.compile(r"\w*$")
_CLASS = re.compile(r"class (\w+)")
_SCRIPT_WORD = re.compile(r"@|tvm|Module|\b(?:mod|sch)\b|_(?:mod|sch|func|kernel)\b|[sS]chedule")
_LONGEST_NAME = 80
_LONGEST_PLAIN_HELPER = 10


class _HostSigns(NamedTuple):
    names_tvm: bool
    has_use: bool
    """Whether the code schedules, builds or specialises something, or indexes what looks like a module."""
    indexed: frozenset[str]
    """The names that are indexed with a string."""
    classes: frozenset[str]


@lru_cache(maxsize=1024)
def _page_signs(source: str) -> _HostSigns:
    starts = (key.start() for key in _KEY.finditer(source))
    owners = (_OWNER.search(source, max(start - _LONGEST_NAME, 0), start) for start in starts)
    indexed = frozenset(owner[0] for owner in owners if owner)
    has_use = any(use in source for use in _USES) or any("mod" in name.lower() for name in indexed)
    return _HostSigns("tvm" in source, has_use, indexed, frozenset(_CLASS.findall(source)))


@per_fragment
def _signs(fragment: Fragment) -> _HostSigns:
    return _united(map(_page_signs, pages(fragment)))


def _united(parts: Iterable[_HostSigns]) -> _HostSigns:
    distinct = set(parts)
    return _HostSigns(
        any(each.names_tvm for each in distinct),
        any(each.has_use for each in distinct),
        frozenset().union(*(each.indexed for each in distinct)),
        frozenset().union(*(each.classes for each in distinct)),
    )


def uses_scripts(tree: Tree) -> bool:
    signs = _united(map(_signs, tree.chunks))
    return signs.names_tvm and (signs.has_use or not signs.classes.isdisjoint(signs.indexed))


def module_names(tree: Tree) -> frozenset[str]:
    """Return the names that may be those of modules."""
    return _united(map(_signs, tree.chunks)).classes


def uses_script(function: Fragment, modules: frozenset[str] = frozenset()) -> bool:
    signs = _signs(function)
    return signs.has_use or not modules.isdisjoint(signs.indexed)


@per_fragment
def is_unrelated_helper(function: Fragment) -> bool:
    """Whether a long function shows no sign of scripts. A short one may give a name or a factor."""
    return len(function.lines) > _LONGEST_PLAIN_HELPER and not (
        may_use_script(function) or _SCRIPT_WORD.search(function.source)
    )


def may_use_script(function: Fragment) -> bool:
    """Whether `uses_script` holds for some names of modules."""
    return uses_script(function, _signs(function).indexed)
