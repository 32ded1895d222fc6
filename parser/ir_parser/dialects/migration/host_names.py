"""What changed in TVM's host API beside its import paths: methods, and targets written as strings."""

from __future__ import annotations

import ast
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache

from ir_parser.catalog.model import Catalog
from ir_parser.catalog.releases import changes
from ir_parser.diagnostics.findings import Finding, PendingFix
from ir_parser.dialects.migration import targets
from ir_parser.dialects.migration.members import has_happened
from ir_parser.dialects.migration.rules import OLD_SPELLING
from ir_parser.ir.span import Origin, Span
from ir_parser.script import edits
from ir_parser.script.syntax_facts import dotted, pages
from ir_parser.syntax.fragments import Fragment, per_fragment
from ir_parser.syntax.tree import Tree

_TARGET_KINDS = ("llvm", "cuda", "nvptx", "rocm", "opencl", "vulkan", "metal", "webgpu", "hexagon", "c")
_COMMAND_LINE = re.compile(rf"[\"'](?:{'|'.join(_TARGET_KINDS)}) +--?\w")
_WORDS = (
    "tvm.tir.",
    "StructInfo",
    "struct_info",
    ".get_block(",
    ".imported_modules",
    ".get_source(",
    "tvm.device(",
)
_MOVED_ALREADY = re.compile(r"s_tir\.(?!schedule\.)\w+")
_DEVICES = ("tvm.device", "tvm.runtime.device")
_NOT_DEVICES = {"llvm", "c", "nvptx"}
_TARGET_POSITIONS = {"Target": 0, "build": 1, "compile": 1}
_SCHEDULE_SIGNS = frozenset(
    ["get_loops", "compute_at", "compute_inline", "cache_read", "cache_write", "vectorize"]
)
"""An object on which one of these is called is a schedule."""
_ALTERNATIVES = re.compile(
    r"hasattr|version|TYPE_CHECKING|raises|ImportError|NotFoundError|AttributeError", re.I
)


def _group_by_owner() -> Mapping[str, list[str]]:
    """Return how each old path ends, under the shorter text that must be there too."""
    groups = defaultdict(list)
    for path in (*changes.HOST_PATHS, *changes.REMOVED_PATHS):
        *_, owner, name = path.split(".")
        groups[f"{owner}."].append(f"{owner}.{name}")
    return groups


_ENDINGS = _group_by_owner()


@per_fragment
def may_be_old(chunk: Fragment) -> bool:
    """Whether the text may hold an old name or target. This costs no walk of the tree."""
    return any(map(_page_may_be_old, pages(chunk)))


@lru_cache(maxsize=1024)
def _page_may_be_old(source: str) -> bool:
    # A migrated file may import `tirx` as `tir`. What stands under `s_tir` has moved already.
    paths = _MOVED_ALREADY.sub("", source).replace("tir.", "tirx.")
    return (
        any(ending in paths for owner, endings in _ENDINGS.items() if owner in paths for ending in endings)
        or any(word in source for word in _WORDS)
        or _COMMAND_LINE.search(source) is not None
    )


def is_alternative(origin: Origin, node: ast.AST) -> bool:
    """Whether code is expected to fail, or is there for another release, as under `except ImportError`."""
    while outer := edits.parent(origin, node):
        match outer:
            case ast.If(test=test) | ast.IfExp(test=test) | ast.withitem(context_expr=test) if (
                test is not node
            ):
                tests = [test]
            case ast.With(items=items):
                tests = [item.context_expr for item in items]
            case ast.Try(handlers=handlers):
                tests = [handler.type for handler in handlers if handler.type]
            case _:
                tests = []
        if any(_ALTERNATIVES.search(ast.unparse(test)) for test in tests):
            return True
        node = outer
    return False


def _renamed(
    catalog: Catalog, table: Mapping[str, changes.NameChange], name: str, span: Span
) -> Finding | None:
    change = table.get(name)
    if change is None or not has_happened(change, catalog):
        return None
    if change.new is None:
        return Finding(OLD_SPELLING, f"`{name}` was removed in TVM {change.release}", span)
    fix = PendingFix(f"Use `{change.new}`", ((span, change.new),))
    return Finding(OLD_SPELLING, f"`{name}` became `{change.new}` in TVM {change.release}", span, fix=fix)


def old_method(catalog: Catalog, name: str, span: Span) -> Finding | None:
    """Explain a method of a schedule that the release no longer has."""
    return _renamed(catalog, changes.SCHEDULE_METHODS, name, span)


@per_fragment
def _nodes(chunk: Fragment) -> list[ast.AST]:
    kinds = ast.Call, ast.Attribute, ast.Assign, ast.FunctionDef
    return [node for root in chunk.body for node in ast.walk(root) if isinstance(node, kinds)]


@dataclass
class _Usage:
    """What the whole file shows of its variables. A dotted name is a tuple."""

    schedules: set[tuple[str, ...]] = field(default_factory=set)
    built_modules: set[tuple[str, ...]] = field(default_factory=set)
    own_members: set[str] = field(default_factory=set)
    """The methods and fields that the file defines, and that therefore may not be TVM's."""
    target_variables: set[str] = field(default_factory=set)
    constants: dict[str, set[object]] = field(default_factory=lambda: defaultdict(set))


def _usage(tree: Tree, aliases: Mapping[str, str]) -> _Usage:
    usage = _Usage()
    for node in (node for chunk in tree.chunks for node in _nodes(chunk)):
        match node:
            case ast.Attribute(value=owner, attr=name) if name in _SCHEDULE_SIGNS:
                usage.schedules.add(tuple(dotted(owner)))
            case ast.FunctionDef(name=name) | ast.Attribute(attr=name, ctx=ast.Store()):
                usage.own_members.add(name)
            case ast.Assign(targets=[target], value=value) if names := tuple(dotted(target)):
                maker = _path(value.func, aliases).rpartition(".")[2] if isinstance(value, ast.Call) else ""
                usage.schedules.update([names] if maker == "Schedule" else [])
                usage.built_modules.update([names] if maker == "build" else [])
                usage.constants[".".join(names)].add(
                    value.value if isinstance(value, ast.Constant) else value
                )
            case ast.Call():
                usage.target_variables.update(
                    each.id for each in _targets(node, aliases) if isinstance(each, ast.Name)
                )
    return usage


def findings(catalog: Catalog, tree: Tree, aliases: Mapping[str, str]) -> Iterator[Finding]:
    """`aliases` maps each name that the file imports from TVM to its path."""
    chunks = [chunk for chunk in tree.chunks if aliases and may_be_old(chunk)]
    usage = _usage(tree, aliases) if chunks else _Usage()
    for origin, node in ((Origin(chunk), node) for chunk in chunks for node in _nodes(chunk)):
        found: list[Finding | None] = []
        match node:
            case ast.Attribute(attr=name) if table := _members_of_owner(node, usage):
                found = [_renamed(catalog, table, name, edits.last_name(origin, node))]
            case ast.Call():
                found = [_old_target(catalog, origin, each) for each in _targets(node, aliases)]
                found += (
                    [_old_device(catalog, origin, node, usage)]
                    if _path(node.func, aliases) in _DEVICES
                    else []
                )
            case ast.Assign(targets=[ast.Name(id=name)], value=value) if name in usage.target_variables:
                found = [_old_target(catalog, origin, value)]
        yield from (each for each in found if each and not is_alternative(origin, node))


def _members_of_owner(node: ast.Attribute, usage: _Usage) -> Mapping[str, changes.NameChange]:
    """Return the changed members of what an attribute is taken from, if the file shows what that is."""
    owner = tuple(dotted(node.value))
    imported = node.value.value if isinstance(node.value, ast.Subscript) else None
    if owner and owner in usage.schedules:
        return changes.SCHEDULE_METHODS
    if owner in usage.built_modules or getattr(imported, "attr", None) in ("imported_modules", "imports"):
        return changes.MODULE_MEMBERS
    return {} if node.attr in usage.own_members or owner[-1:] == ("relax",) else changes.DISTINCT_MEMBERS


def _path(node: ast.expr, aliases: Mapping[str, str]) -> str:
    """Return the import path of a dotted name that starts with something of TVM's, or else nothing."""
    names = dotted(node)
    return ".".join([aliases[names[0]], *names[1:]]) if names and names[0] in aliases else ""


def _old_device(catalog: Catalog, origin: Origin, call: ast.Call, usage: _Usage) -> Finding | None:
    """Explain a call that names a device by a target, as in `tvm.device("llvm")`."""
    given = call.args[0] if call.args else None
    kinds = (
        {given.value} if isinstance(given, ast.Constant) else usage.constants.get(getattr(given, "id", ""))
    )
    change = changes.DEVICE_OF_TARGET
    if not (kinds and kinds <= _NOT_DEVICES and has_happened(change, catalog)):
        return None
    message = f"since TVM {change.release}, `device` does not take a target; use `{change.new}`"
    if not isinstance(call.func, ast.Attribute) or call.keywords:
        return Finding(OLD_SPELLING, message, Span(origin, call.func))
    span = edits.last_name(origin, call.func)
    return Finding(
        OLD_SPELLING, message, span, fix=PendingFix(f"Use `{change.new}`", ((span, str(change.new)),))
    )


def _targets(call: ast.Call, aliases: Mapping[str, str]) -> list[ast.expr]:
    """Return the arguments in which one of TVM's functions is given a target."""
    path = _path(call.func, aliases)
    if not path:
        return []
    position = _TARGET_POSITIONS.get(path.rpartition(".")[2], len(call.args))
    keywords = (each.value for each in call.keywords if each.arg in ("target", "host", "target_host"))
    return [*call.args[position : position + 1], *keywords]


def _old_target(catalog: Catalog, origin: Origin, node: ast.expr) -> Finding | None:
    is_string = isinstance(node, ast.Constant) and isinstance(node.value, str)
    is_old = is_string and catalog.profile.exact and _COMMAND_LINE.match(f'"{ast.literal_eval(node)}')
    return targets.command_line(ast.literal_eval(node), Span(origin, node)) if is_old else None
