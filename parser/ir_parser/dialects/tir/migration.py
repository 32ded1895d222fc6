"""Forms that an older release read differently. They are parsed as they were meant, and reported."""

from __future__ import annotations

import ast

from ir_parser.catalog.releases import changes
from ir_parser.catalog.releases.profile import LEGACY, PROFILES, Profile
from ir_parser.diagnostics.findings import PendingFix, Replacement
from ir_parser.dialects.migration.members import has_happened
from ir_parser.dialects.migration.rules import CHANGED_MEANING, OLD_SPELLING
from ir_parser.dialects.tir.builder import Builder
from ir_parser.ir.expr import IntImm, TensorRegion
from ir_parser.ir.span import Span
from ir_parser.script import edits
from ir_parser.script.parser import BuiltinCall, Parser
from ir_parser.script.values import Argument


def written(parser: Parser) -> Profile:
    """Return the profile by which the author wrote this code."""
    # Other dialects share TIR's expressions, and their builder must stay in place.
    function = parser.builder.function if isinstance(parser.builder, Builder) else None
    return PROFILES[LEGACY] if function and function.has_old_blocks else parser.language.written


def target(parser: Parser) -> Profile:
    """Return the profile by which TVM will read this code."""
    return parser.language.catalog.profile


def namespace(span: Span) -> str | None:
    """Return this script's own name for `T`, as its decorator shows it."""
    for decorator in getattr(span.origin.fragment.body[0], "decorator_list", ())[-1:]:
        path = decorator.func if isinstance(decorator, ast.Call) else decorator
        if isinstance(path, ast.Attribute):
            text = edits.source(Span(span.origin, path.value))
            return move[0] if (move := changes.moved(text)) else text
    return None


def schedulable_fix(decorator: Span) -> PendingFix | None:
    node = decorator.node
    path = node.func if isinstance(node, ast.Call) else node
    keywords = node.keywords if isinstance(node, ast.Call) else []
    name = getattr(path, "attr", getattr(path, "id", None))
    if not isinstance(node, ast.expr) or name not in ("prim_func", "jit"):
        return None
    if any(keyword.arg in (None, "s_tir") for keyword in keywords):
        return None
    return PendingFix("Add `s_tir=True`", (edits.add_keyword(decorator.origin, node, "s_tir=True"),))


def report_unflagged(parser: Parser, decorator: Span) -> None:
    message = "since TVM 0.25, a function without `s_tir=True` is TIRx, which has layouts and no schedules"
    parser.report(CHANGED_MEANING, message, decorator, fix=schedulable_fix(decorator))


def renamed_callee(call: BuiltinCall, name: str) -> PendingFix | None:
    callee = getattr(call.span.node, "func", None)
    if not isinstance(call.span.node, ast.Call) or not isinstance(callee, ast.Attribute):
        return None
    return PendingFix(f"Use `{name}`", ((edits.last_name(call.span.origin, callee), name),))


def _callee(call: BuiltinCall) -> Span:
    return Span(call.span.origin, getattr(call.span.node, "func", call.span.node))


def report_block_allocation(call: BuiltinCall) -> None:
    if target(call.parser).allocation_is_statement:
        message = (
            f"since TVM 0.24, `{call.name}` is a statement, which schedules cannot move or inline; "
            "a block's buffer is `sblock_alloc_buffer`"
        )
        fix = renamed_callee(call, "sblock_alloc_buffer")
        call.parser.report(CHANGED_MEANING, message, _callee(call), fix=fix)


def report_undeclared_buffer(call: BuiltinCall) -> None:
    if not target(call.parser).undeclared_buffers:
        message = f"since TVM 0.24, `{call.name}` declares nothing in a function's body; use `decl_buffer`"
        fix = renamed_callee(call, "decl_buffer")
        call.parser.report(CHANGED_MEANING, message, _callee(call), fix=fix)


def report_declaration_scope(parser: Parser, node: ast.With, header: Span) -> None:
    if not target(parser).scoped_declarations:
        made = edits.flatten(header.origin, node)
        message = "since TVM 0.24, a declaration cannot follow `with`; assign it"
        fix = PendingFix("Assign the declaration", tuple(made)) if made else None
        parser.report(OLD_SPELLING, message, header, fix=fix)


def is_arithmetic(source: Span) -> bool:
    """Whether the text alone shows that a value is an expression."""
    match source.node:
        case ast.Call(func=ast.Attribute(attr="vload" | "astype")) | ast.Compare() | ast.UnaryOp():
            return True
        case ast.BinOp(left=left, right=right):
            return not any(isinstance(side, ast.List | ast.Tuple | ast.ListComp) for side in (left, right))
    return False


def report_binding(parser: Parser, name: Span, is_number: bool = True) -> None:
    """Report an assignment that was a binding in older releases. An Unknown value may not be a number."""
    if not target(parser).mutable_scalars:
        return
    prefix = namespace(name)
    made = _as_binding(name, prefix) if prefix and is_number else None
    message = (
        f"since TVM 0.25, {'this makes' if is_number else 'a number would make'} `{name.text()}` a mutable "
        f"scalar, which is read from memory; a binding needs `{prefix or 'T'}.let`"
    )
    fix = PendingFix("Keep it a binding", tuple(made)) if made else None
    parser.report(CHANGED_MEANING, message, name, fix=fix)


def _as_binding(name: Span, prefix: str) -> list[Replacement] | None:
    origin = name.origin
    outer = edits.parent(origin, name.node)
    match outer, edits.parent(origin, outer):
        case ast.Assign(targets=[_]), _:
            return [edits.after(name, f": {prefix}.let")]
        case ast.AnnAssign(annotation=annotation, value=ast.expr()), _:
            span = Span(origin, annotation)
            return [edits.before(span, f"{prefix}.let["), edits.after(span, "]")]
        case ast.Tuple(elts=names), ast.Assign(value=ast.Tuple(elts=values)) if len(names) == len(values):
            span = next(
                Span(origin, value) for at, value in zip(names, values, strict=True) if at is name.node
            )
            return [edits.before(span, f"{prefix}.bind("), edits.after(span, ")")]
    return None


def report_vector_slice(parser: Parser, region: TensorRegion, span: Span) -> None:
    if not target(parser).vector_slices:
        message = "since TVM 0.27, a slice is a region and not a load; index with `T.Ramp`"
        made = _as_ramp(region, span)
        fix = PendingFix("Load with `Ramp`", tuple(made)) if made else None
        parser.report(OLD_SPELLING, message, span, fix=fix)


def _as_ramp(region: TensorRegion, span: Span) -> list[Replacement] | None:
    index = span.node.slice if isinstance(span.node, ast.Subscript) else None
    *others, last = index.elts if isinstance(index, ast.Tuple) and index.elts else [index]
    prefix, lanes = namespace(span), region.region[-1].extent if region.region else None
    if not (prefix and isinstance(last, ast.Slice) and isinstance(lanes, IntImm)):
        return None
    if any(isinstance(other, ast.Slice) for other in others) or len(others) + 1 != len(region.region):
        return None
    base = edits.source(Span(span.origin, last.lower)) if last.lower else "0"
    ramp = f"{prefix}.Ramp({base}, 1, {lanes.value})" if lanes.value > 1 else base
    return [(Span(span.origin, last), ramp)] if last.lineno == last.end_lineno else None


def renamed_string(span: Span, old: str, new: str) -> PendingFix | None:
    text = edits.source(span)
    if not isinstance(span.node, ast.Constant) or text[1:-1] != old:
        return None
    return PendingFix(f'Use "{new}"', ((span, text.replace(old, new)),))


def report_old_attributes(parser: Parser, attrs: Argument) -> None:
    span = attrs.span
    keys = span.node.keys if isinstance(span.node, ast.Dict) else []
    for key in attrs.value if isinstance(attrs.value, dict) else ():
        change = changes.ATTRIBUTES.get(key) if isinstance(key, str) else None
        if change and change.new and has_happened(change, parser.language.catalog):
            node = next((at for at in keys if isinstance(at, ast.Constant) and at.value == key), None)
            where = Span(span.origin, node or span.node)
            message = f'"{key}" became "{change.new}" in TVM {change.release}, and now has no effect'
            fix = renamed_string(where, key, change.new)
            parser.report(CHANGED_MEANING, message, where, fix=fix, subject=(where.node, key))


def newest_dtype(parser: Parser, spelling: str, span: Span) -> str:
    """Return a dtype's name as it is now spelt."""
    old, x, lanes = spelling.partition("x")
    change, catalog = changes.DTYPES.get(old), parser.language.catalog
    if change is None:
        return spelling
    new = f"{change.new}{x}{lanes}"
    if has_happened(change, catalog):
        message = f'"{spelling}" became "{new}" in TVM {change.release}'
        parser.report(OLD_SPELLING, message, span, fix=renamed_string(span, spelling, new))
    return new
