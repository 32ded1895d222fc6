"""Whether a file is written in TileLang, and for which target. Every file is asked this."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from ir_parser.script import syntax_facts
from ir_parser.script.syntax_facts import imported_path
from ir_parser.syntax.fragments import per_fragment
from ir_parser.syntax.tree import Fragment, Tree

PACKAGE = "tilelang"

CUDA_WITHOUT_GROUPS = "cuda without wgmma"
_NO_GROUPS = re.compile("DISABLE_WGMMA|disable_wgmma")
_OTHER_TARGET = re.compile(
    r"""(?:target\s*=\s*(?:[\w.]+\()?|"kind":\s*)["'](ascend|c|cpu|llvm|hip|rocm|metal|webgpu)\b"""
    r"""|(?:tilelang\.|requires_)(ascend|cpu|rocm|metal|webgpu)\b|["'](mps)["']|is_(cpu)=True"""
)


def _imports(chunk: Fragment, package: str) -> Iterator[list[str]]:
    for node in syntax_facts.statements(chunk.body) if package in chunk.source else ():
        if isinstance(node, ast.Import | ast.ImportFrom):
            paths = (imported_path(node, alias).split(".") for alias in node.names)
            yield from (path for path in paths if path[0] == package)


@per_fragment
def _own_imports(chunk: Fragment) -> list[list[str]]:
    return list(_imports(chunk, PACKAGE))


def is_used(tree: Tree) -> bool:
    """Whether a file is written in TileLang. A file of TVM scripts that also imports it is not."""
    found = [
        ("language" in path, not isinstance(chunk.body[0], syntax_facts.DEFINITIONS))
        for chunk in tree.chunks
        for path in _own_imports(chunk)
    ]
    if any(map(all, found)):
        return True
    return any(map(any, found)) and not any(path for chunk in tree.chunks for path in _imports(chunk, "tvm"))


def named_target(tree: Tree) -> str | None:
    """Return a target other than the usual CUDA that the file mentions."""
    found = set(map(_target, tree.chunks))
    return min(filter(None, found - {CUDA_WITHOUT_GROUPS}), default=None) or next(filter(None, found), None)


@per_fragment
def _target(chunk: Fragment) -> str | None:
    if match := syntax_facts.search(_OTHER_TARGET, chunk):
        return "".join(match.groups(""))
    return CUDA_WITHOUT_GROUPS if syntax_facts.search(_NO_GROUPS, chunk) else None


def lends_tvm(tree: Tree) -> bool:
    """Whether a file gets TileLang's own TVM, which is no release. Importing TileLang puts it first."""
    return any(
        path == [PACKAGE, "tvm"] or not isinstance(chunk.body[0], syntax_facts.DEFINITIONS)
        for chunk in tree.chunks
        for path in _own_imports(chunk)
    )
