"""The release that a file was written for, as far as its text shows."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from enum import Flag, auto
from functools import reduce
from operator import or_
from weakref import WeakKeyDictionary

from ir_parser.catalog.releases import changes
from ir_parser.catalog.releases.profile import LEGACY
from ir_parser.script import syntax_facts
from ir_parser.script.syntax_facts import dotted, imported_path
from ir_parser.syntax.fragments import per_fragment
from ir_parser.syntax.tree import Fragment, Tree


class _Sign(Flag):
    TIR = auto()
    TIRX = auto()
    SCRIPT_TIR = auto()
    SCRIPT_TIRX = auto()
    BLOCK = auto()
    SBLOCK = auto()
    SINFO = auto()
    TY = auto()
    OLD_HOST = auto()


_KEYWORDS = {
    "out_sinfo": _Sign.SINFO,
    "sinfo_args": _Sign.SINFO,
    "out_ty": _Sign.TY,
    "ty_args": _Sign.TY,
}
_signs: WeakKeyDictionary[Tree, _Sign] = WeakKeyDictionary()


def _of_path(path: str) -> Iterator[_Sign]:
    parts = path.split(".")
    if parts[0] == "tvm" and "tirx" in parts:
        yield _Sign.TIRX | _Sign.SCRIPT_TIRX if "script" in parts else _Sign.TIRX
        yield from [_Sign.OLD_HOST] if changes.moved(path) or changes.removal(path) else ()
    elif "tir" in parts and changes.moved(path):
        yield _Sign.TIR | _Sign.SCRIPT_TIR if "script" in parts else _Sign.TIR
    elif parts[0] == "tvm" and (changes.moved(path) or changes.removal(path)):
        yield _Sign.OLD_HOST


def _of_statement(node: ast.AST) -> Iterator[_Sign]:
    match node:
        case ast.Import() | ast.ImportFrom():
            for alias in node.names:
                yield from _of_path(imported_path(node, alias))
        case ast.FunctionDef(decorator_list=decorators):
            for decorator in decorators:
                yield from _of_path(".".join(dotted(getattr(decorator, "func", decorator))))
        case ast.With(items=[ast.withitem(context_expr=ast.Call(func=ast.Attribute(attr=name))), *_]):
            yield from {"block": [_Sign.BLOCK], "sblock": [_Sign.SBLOCK]}.get(name, ())
        case ast.Assign(value=ast.Call(keywords=keywords)) | ast.AnnAssign(value=ast.Call(keywords=keywords)):
            yield from (_KEYWORDS[item.arg] for item in keywords if item.arg in _KEYWORDS)
        case ast.Expr(value=ast.Call(keywords=keywords)) | ast.Return(value=ast.Call(keywords=keywords)):
            yield from (_KEYWORDS[item.arg] for item in keywords if item.arg in _KEYWORDS)


_of_body = syntax_facts.gathering(_of_statement)


@per_fragment
def _of_chunk(chunk: Fragment) -> _Sign:
    return reduce(or_, _of_body(chunk.body), _Sign(0))


def _of_tree(tree: Tree) -> _Sign:
    if tree not in _signs:
        _signs[tree] = reduce(or_, set(map(_of_chunk, tree.chunks)), _Sign(0))
    return _signs[tree]


def imports_old_tir(tree: Tree) -> bool:
    """Whether the file imports any part of TIR by the path that it had before 0.24."""
    return _Sign.TIR in _of_tree(tree)


def imports_old_host_names(tree: Tree) -> bool:
    return _Sign.OLD_HOST in _of_tree(tree)


def has_newest_spelling(tree: Tree) -> bool:
    return bool(_of_tree(tree) & (_Sign.TIRX | _Sign.TY))


def imports_new_tir(tree: Tree) -> bool:
    return _Sign.TIRX in _of_tree(tree)


def has_old_scripts(tree: Tree) -> bool:
    """Whether the imports show that the file's scripts were written before 0.24."""
    signs = _of_tree(tree)
    if signs & (_Sign.SCRIPT_TIR | _Sign.SCRIPT_TIRX):
        return _Sign.SCRIPT_TIRX not in signs
    return signs & (_Sign.TIR | _Sign.TIRX) == _Sign.TIR


def has_old_blocks(fragment: Fragment) -> bool:
    """Whether the code opens blocks, and spells every one as before 0.24."""
    return ".block" in fragment.source and _of_chunk(fragment) & (_Sign.BLOCK | _Sign.SBLOCK) == _Sign.BLOCK


def own_version(tree: Tree) -> str | None:
    """Return the version that the file's spelling needs, or None if the newest one reads it."""
    signs = _of_tree(tree)
    old_relax = signs & (_Sign.SINFO | _Sign.TY) == _Sign.SINFO
    if _Sign.TIRX in signs and not has_old_scripts(tree):
        return "0.25" if old_relax else None
    old_blocks = signs & (_Sign.BLOCK | _Sign.SBLOCK) == _Sign.BLOCK
    return LEGACY if _Sign.TIR in signs or old_relax or old_blocks else None
