"""Converts object paths between the names of our IR and those of a release that has a `PathNaming`."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache

from ir_parser.ir.expr import Binary, Var
from ir_parser.ir.fields import array_index, attribute
from ir_parser.ir.kinds import NameKind
from ir_parser.ir.node import Node
from ir_parser.ir.paths.object_path import ObjectPath, PathNaming, Step
from ir_parser.ir.paths.resolve import ABSENT, Resolution, part_at, resolve
from ir_parser.ir.stmt import For, IRModule, PrimFunc, ScopeIdDefStmt, SeqStmt, Stmt

_Steps = tuple[Step, ...]
_SEQ = attribute("seq")
_NOT_KEPT = "the analysis does not follow paths further into this"


def released(root: Node, path: ObjectPath) -> ObjectPath:
    """Return a path through our IR as the script's release spells it."""
    return _convert(root, path, outwards=True)[0]


def resolve_released(root: Node, path: ObjectPath) -> Resolution:
    """Resolve a path that is spelt as the script's release spells it."""
    ours, is_whole = _convert(root, path, outwards=False)
    found = resolve(root, ours)
    if is_whole and found.reached is ours:
        return found._replace(reached=path)
    return found._replace(reached=released(root, found.reached), reason=found.reason or _NOT_KEPT)


def _convert(root: Node, path: ObjectPath, outwards: bool) -> tuple[ObjectPath, bool]:
    """Return the converted path, and whether all of it has a counterpart."""
    value: object = root
    naming, done, at = None, [path.steps[0]], 1
    while at < len(path):
        if isinstance(value, PrimFunc):
            naming = value.path_naming
        if naming is None and not isinstance(value, IRModule | dict):
            return ObjectPath((*done, *path.steps[at:])), True
        ahead = path.steps[at : at + 5]
        if naming and outwards and (within := _beside_scope_id(value, ahead)) is not None:
            return ObjectPath((*done, *within)), False
        ours = theirs = ahead[:1]
        for pair in _counterparts(value, ahead, naming, outwards) if naming else ():
            if (wanted := pair[not outwards]) == ahead[: len(wanted)]:
                ours, theirs = pair
                break
        else:
            if naming and not outwards and _is_unkept(value, ahead[0], naming):
                return ObjectPath(tuple(done)), False
        for step in ours:
            # A comparison treats a lone statement as a sequence of one.
            is_lone = step == _SEQ and isinstance(value, Stmt) and not isinstance(value, SeqStmt)
            value = (value,) if is_lone else part_at(value, step)
        done += theirs if outwards else ours
        at += len(ours if outwards else theirs)
    return ObjectPath(tuple(done)), True


def _beside_scope_id(value: object, ahead: _Steps) -> _Steps | None:
    """If the steps lead to a scope id, return those to the statement that asks for it."""
    body = part_at(value, ahead[0]) if isinstance(value, Stmt | PrimFunc) else None
    index = ahead[2].key if isinstance(body, SeqStmt) and ahead[2:] else None
    if not (isinstance(body, SeqStmt) and isinstance(index, int) and index < len(body.seq)):
        return None
    if not isinstance(body.seq[index], ScopeIdDefStmt):
        return None
    before = sum(not isinstance(item, ScopeIdDefStmt) for item in body.seq[:index])
    is_of_launch = isinstance(value, Stmt) and body.seq[index].span == value.span
    return () if is_of_launch else (ahead[0], _SEQ, array_index(before))


def _is_unkept(value: object, step: Step, naming: PathNaming) -> bool:
    """Whether the release's node has a field for which ours has nothing."""
    is_reshaped = type(value).__name__ in naming.fields and isinstance(value, Stmt)
    is_past_end = isinstance(value, Stmt) and step == _SEQ
    # An index of a thread is a call there.
    is_index = isinstance(value, Var) and value.role.kind is NameKind.SCOPE_ID
    return (is_reshaped or is_past_end or is_index) and part_at(value, step) in (ABSENT, None)


@cache
def _steps(text: str) -> _Steps:
    return ObjectPath.parse(f"<root>{text}").steps[1:]


def _counterparts(
    value: object, ahead: _Steps, naming: PathNaming, outwards: bool
) -> Iterator[tuple[_Steps, _Steps]]:
    """Yield our steps from a node with the release's steps to the same part, the longest first."""
    kind = type(value).__name__
    for theirs, ours in () if outwards else naming.copies.get(kind, {}).items():
        yield _steps(ours), _steps(theirs)
    renamed = naming.fields.get(kind, {})
    if isinstance(value, For) and isinstance(value.extent, Binary) and value.extent.b is value.min:
        yield _steps(".extent.a"), _steps(renamed[".extent"])
    for ours, theirs in renamed.items():
        # A node may lack the renamed part, as a device entry lacks a thread.
        if part_at(value, _steps(ours)[0]) is not None:
            yield _steps(ours), _steps(theirs)
    body = part_at(value, ahead[0]) if isinstance(value, Stmt | PrimFunc) else None
    if isinstance(body, Stmt):
        yield from _into_body(body, ahead, outwards)


def _into_body(body: Stmt, ahead: _Steps, outwards: bool) -> Iterator[tuple[_Steps, _Steps]]:
    """The release has no statements for scope ids, and has a sequence even round one statement."""
    field, chosen = ahead[0], ahead[2] if ahead[1:2] == (_SEQ,) and ahead[2:] else None
    if not isinstance(body, SeqStmt):
        if not (outwards and chosen):
            yield (field,), (field, _SEQ, array_index(0))
        return
    if chosen is None or not isinstance(chosen.key, int):
        return
    kept = [index for index, item in enumerate(body.seq) if not isinstance(item, ScopeIdDefStmt)]
    if not outwards:
        index = kept[chosen.key] if chosen.key < len(kept) else len(body.seq) + chosen.key - len(kept)
        yield (field, _SEQ, chosen._replace(key=index)), ahead[:3]
    else:
        yield ahead[:3], (field, _SEQ, chosen._replace(key=sum(index < chosen.key for index in kept)))
