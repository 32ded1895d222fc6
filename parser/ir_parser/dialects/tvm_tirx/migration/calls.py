"""Rewrites the builtins whose names or parameters changed. These rules apply in host code too."""

from __future__ import annotations

import ast

from ir_parser.catalog.releases.changes import DTYPE_FIRST, SUCCESSOR_NAMES
from ir_parser.dialects.tvm_tirx.migration.draft import Draft
from ir_parser.ir.expr import Buffer

# `T.if_then_else` no longer promotes its values, and `T.select` does.
_RENAMED = {old: change.new for old, change in SUCCESSOR_NAMES.items() if change.new} | {
    "T.if_then_else": "T.select",
    "T.buffer": "T.Tensor",
}
_OF_TENSOR = ("shape", "dtype", "scope", "align", "layout")


def namespace_of(draft: Draft, call: ast.Call) -> str | None:
    """Return how the file spells `T` in a call of one of its members."""
    owner = getattr(call.func, "value", None)
    return draft.text(owner) if owner and draft.builtin(owner) == "T" else None


def rename(draft: Draft, node: ast.Attribute) -> None:
    if draft.builtin(node.value) == "T" and (new := _RENAMED.get(f"T.{node.attr}")):
        draft.replace(node, draft.text(node.value) + new.removeprefix("T"))


def arguments_of(draft: Draft, call: ast.Call) -> dict[str, ast.expr] | None:
    """Return a call's arguments by the names of its parameters in TVM 0.27, unless some are starred."""
    entry = draft.old.find(draft.builtin(call))
    names = [parameter.name for parameter in entry.signature.parameters] if entry and entry.signature else []
    is_starred = any(isinstance(item, ast.Starred) for item in call.args)
    if is_starred or len(call.args) > len(names) or not all(keyword.arg for keyword in call.keywords):
        return None
    return dict(zip(names, call.args, strict=False)) | {str(item.arg): item.value for item in call.keywords}


def tensor_type(
    draft: Draft, prefix: str, given: dict[str, ast.expr], scope: str | None = None
) -> str | None:
    """Spell the type that some arguments describe. A tensor has no strides or offset, unlike a buffer."""
    if "shape" not in given or given.keys() - _OF_TENSOR:
        return None
    parts = [draft.text(given["shape"]), draft.text(given["dtype"]) if "dtype" in given else '"float32"']
    parts += (f"{name}={draft.text(given[name])}" for name in _OF_TENSOR[2:] if name in given)
    parts += [f'scope="{scope}"'] if scope not in (None, "global") and "scope" not in given else []
    return f"{prefix}.Tensor({', '.join(parts)})"


def rewrite_call(draft: Draft, call: ast.Call) -> None:
    name, prefix = draft.builtin(call), namespace_of(draft, call)
    if name in DTYPE_FIRST:
        _move_dtype(draft, call)
    elif name == "T.prim_func":
        kept = [keyword for keyword in call.keywords if keyword.arg != "s_tir"]
        arguments = draft.joined([*call.args, *kept])
        draft.replace(call, draft.text(call.func) + (f"({arguments})" if arguments else ""))
    elif name == "T.macro" and any(getattr(item.value, "value", None) is False for item in call.keywords):
        draft.doubt(call, "this macro may no longer see the variables of its caller; pass them as arguments")
    elif text := prefix and _respelt(draft, call, prefix, arguments_of(draft, call) or {}):
        draft.replace(call, text)
    elif prefix and _loses_dtype(draft, name) and any(keyword.arg == "dtype" for keyword in call.keywords):
        kept = [keyword for keyword in call.keywords if keyword.arg != "dtype"]
        draft.replace(call, f"{draft.text(call.func)}({draft.joined([*call.args, *kept])})")


def _loses_dtype(draft: Draft, name: str) -> bool:
    """Whether an intrinsic took a `dtype=` that it did not use, and now refuses it."""
    old, new = draft.old.find(name), draft.new.find(_RENAMED.get(name, name))
    return bool(old and new and old.dtype_keyword == "ignored" and not new.takes("dtype"))


def _respelt(draft: Draft, call: ast.Call, prefix: str, given: dict[str, ast.expr]) -> str | None:
    match draft.builtin(call):
        case "T.Buffer" | "T.buffer":
            return tensor_type(draft, prefix, given)
        case "T.alloc_buffer" | "T.decl_buffer" if "data" not in given:
            annotations = given.pop("annotations", None)
            more = f", annotations={draft.text(annotations)}" if annotations else ""
            ty = tensor_type(draft, prefix, given)
            return ty and f"{prefix}.alloc_tensor(ty_args=[{ty}]{more})"
        case "T.decl_buffer":
            data, scope = given.pop("data"), _scope_of(draft, call)
            ty = scope and tensor_type(draft, prefix, given, scope)
            return ty and f"{prefix}.decl_tensor({draft.text(data)}, ty_args=[{ty}])"
        case "T.buffer_store" if given.keys() == {"buffer", "value", "indices"}:
            arguments = draft.joined(given[name] for name in ("buffer", "indices", "value"))
            return f"{prefix}.tensor_store({arguments})"
    return None


def _scope_of(draft: Draft, call: ast.Call) -> str | None:
    """Return the memory scope that a declared buffer took from its pointer."""
    match draft.parents[call]:
        case ast.Assign(targets=[ast.Name() as name]) if isinstance(
            made := draft.meaning(name).value, Buffer
        ):
            return made.ty.storage_scope
    return None


def _move_dtype(draft: Draft, call: ast.Call) -> None:
    named = [keyword for keyword in call.keywords if keyword.arg == "dtype"]
    others = [keyword for keyword in call.keywords if keyword not in named]
    if named or (call.args and not isinstance(call.args[0], ast.Starred)):
        dtype, *operands = [named[0].value, *call.args] if named else call.args
        arguments = draft.joined([*operands, *others], f"ty={draft.text(dtype)}")
        draft.replace(call, f"{draft.text(call.func)}({arguments})")
