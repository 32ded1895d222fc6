"""Tells whether a file is written in the language that follows TVM 0.27. Every file is asked this."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from enum import Flag, auto
from functools import reduce
from operator import or_
from weakref import WeakKeyDictionary

from ir_parser.catalog.releases.profile import MAIN, NEWEST_TIRX, SUCCESSORS, TVM, TVM_TIRX
from ir_parser.script import syntax_facts
from ir_parser.script.syntax_facts import imported_path
from ir_parser.syntax.fragments import per_fragment
from ir_parser.syntax.tree import Fragment, Tree


class _Sign(Flag):
    TVM = auto()
    TVM_TIRX = auto()
    S_TIR = auto()
    """The file imports a namespace that only the main branch has."""
    NEW_NAME = auto()
    S_TIR_FLAG = auto()


_ONLY_ON_MAIN = re.compile(r"tvm(_tirx)?\.script\.s_tir\b|tvm\.s_tir\.script\b|tvm_tirx\.script\.relax\b")
_NEW_NAME = re.compile(r"^[^#'\"\n]*?(?:@T\.function\b|= [TI]\.dynamic\(|: T\.Tensor\()", re.MULTILINE)
_signs: WeakKeyDictionary[Tree, _Sign] = WeakKeyDictionary()


@syntax_facts.gathering
def _of_imports(node: ast.AST) -> Iterator[_Sign]:
    if isinstance(node, ast.Import | ast.ImportFrom):
        for path in (imported_path(node, alias) for alias in node.names):
            yield {TVM: _Sign.TVM, TVM_TIRX: _Sign.TVM_TIRX}.get(path.partition(".")[0], _Sign(0))
            yield _Sign.S_TIR if _ONLY_ON_MAIN.match(path) else _Sign(0)


@per_fragment
def _of_chunk(chunk: Fragment) -> _Sign:
    source = chunk.source
    signs = reduce(or_, _of_imports(chunk.body) if "import" in source else (), _Sign(0))
    if any(name in source for name in ("@T.function", ".dynamic(", "T.Tensor(")) and _NEW_NAME.search(source):
        signs |= _Sign.NEW_NAME
    return signs | _Sign.S_TIR_FLAG if "s_tir=True" in source else signs


def _of_tree(tree: Tree) -> _Sign:
    if tree not in _signs:
        _signs[tree] = reduce(or_, set(map(_of_chunk, tree.chunks)), _Sign(0))
    return _signs[tree]


def release_of(tree: Tree, setting: str = "auto") -> str | None:
    """Return the release by which to read a file, or None if it is written for TVM 0.27 or earlier."""
    signs = _of_tree(tree)
    if _Sign.S_TIR in signs:
        return MAIN
    if _Sign.TVM_TIRX in signs:
        return setting if setting in SUCCESSORS else MAIN if _Sign.TVM in signs else NEWEST_TIRX
    # A new name alone may be a slip, so it does not overrule a release that the user has chosen.
    has_new_names = signs == _Sign.TVM | _Sign.NEW_NAME
    return MAIN if has_new_names and (setting == "auto" or setting in SUCCESSORS) else None


def is_used(tree: Tree) -> bool:
    """Whether the file needs `tvm_tirx` and no `tvm`."""
    return _of_tree(tree) & (_Sign.TVM | _Sign.TVM_TIRX | _Sign.S_TIR) == _Sign.TVM_TIRX
