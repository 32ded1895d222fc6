"""Finds the members that a workspace adds to a library's module, as in `T.load_tile = ...`."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Iterator

from ir_parser.script.frames import Globals
from ir_parser.script.values import Imported
from ir_parser.syntax.fragments import Fragment, per_fragment
from ir_parser.syntax.tree import Tree

_ASSIGNED = re.compile(
    r"""^[ \t]*(?!self\b)[\w.]+\.(\w+) *=(?!=)|setattr\([\w.]+, *["'](\w+)""", re.MULTILINE
)
_MOST_PACKAGES = 4

Source = tuple[Globals, Tree]


def is_added(name: str, document: Source, find: Callable[[Imported], Source | None]) -> bool:
    """Whether a member is assigned in a file, in a package around it, or in a module that those import."""
    packages = (find(Imported(document[0], level, "")) for level in range(1, _MOST_PACKAGES + 1))
    for file, tree in (document, *filter(None, packages)):
        imported = (find(Imported(file, *module)) for chunk in tree.chunks for module in _imports(chunk))
        trees = (tree, *(found[1] for found in imported if found))
        if any(name in _assigned(chunk) for each in trees for chunk in each.chunks):
            return True
    return False


@per_fragment
def _assigned(chunk: Fragment) -> frozenset[str]:
    return frozenset(first or second for first, second in _ASSIGNED.findall(chunk.source))


def _imports(chunk: Fragment) -> Iterator[tuple[int, str]]:
    match chunk.body[0]:
        case ast.Import(names=names):
            yield from ((0, alias.name) for alias in names)
        case ast.ImportFrom(level=level, module=module, names=names):
            yield level, module or ""
            yield from ((level, f"{module or ''}.{alias.name}".lstrip(".")) for alias in names)
