"""Whether a file is written in TileLang, and for which target. Every file is asked this."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from weakref import WeakKeyDictionary

from ir_parser.script import scan
from ir_parser.script.migration.spelling import imported_path
from ir_parser.syntax.tree import Fragment, Tree

PACKAGE = "tilelang"

_OTHER_TARGET = re.compile(
    r"""(?:target\s*=\s*(?:[\w.]+\()?|"kind":\s*)["'](c|cpu|llvm|hip|rocm|metal|webgpu)\b"""
    r"""|(?:tilelang\.|requires_)(cpu|rocm|metal|webgpu)\b|["'](mps)["']|is_(cpu)=True"""
)
_targets: WeakKeyDictionary[Fragment, str | None] = WeakKeyDictionary()


def _imports(chunk: Fragment, package: str) -> Iterator[list[str]]:
    for node in scan.statements(chunk.body) if package in chunk.source else ():
        if isinstance(node, ast.Import | ast.ImportFrom):
            paths = (imported_path(node, alias).split(".") for alias in node.names)
            yield from (path for path in paths if path[0] == package)


def is_used(tree: Tree) -> bool:
    """A file of TVM scripts may import TileLang too, to compare with it. That does not count."""
    found = [
        ("language" in path, not isinstance(chunk.body[0], scan.DEFINITIONS))
        for chunk in tree.chunks
        for path in _imports(chunk, PACKAGE)
    ]
    if any(map(all, found)):
        return True
    return any(map(any, found)) and not any(path for chunk in tree.chunks for path in _imports(chunk, "tvm"))


def named_target(tree: Tree) -> str | None:
    """Return a target other than CUDA that the file mentions."""
    for chunk in tree.chunks:
        if chunk not in _targets:
            match = _OTHER_TARGET.search(chunk.source)
            _targets[chunk] = "".join(match.groups("")) if match else None
    return next(filter(None, map(_targets.get, tree.chunks)), None)
