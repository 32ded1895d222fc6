"""Calls and attributes. A call with no result emits itself, and a helper is traced like its caller."""

from __future__ import annotations

import ast
from dataclasses import replace

from ir_parser.catalog.model import Entry
from ir_parser.diagnostics.findings import Fault
from ir_parser.dialects.tir import rules as tir_rules
from ir_parser.dialects.tir.builder import Branch, Marker, TirScope, UnknownScope, builder_of, emit
from ir_parser.dialects.tir.builtins.control import Arm
from ir_parser.dialects.tir.builtins.ptx import Instruction
from ir_parser.dialects.tir.values import TirScopeKind
from ir_parser.dialects.tirx_lite import rules
from ir_parser.dialects.tirx_lite.builder import call_tirx, dialect
from ir_parser.dialects.tirx_lite.detection import LANGUAGE
from ir_parser.dialects.tirx_lite.handlers.conditions import is_equality, is_run_time
from ir_parser.ir.expr import Buffer, Call, Expr
from ir_parser.ir.span import Reach, Span
from ir_parser.ir.stmt import Evaluate
from ir_parser.ir.types import VOID, PointerType
from ir_parser.script import rules as core
from ir_parser.script.binder import Arguments
from ir_parser.script.describe import noun
from ir_parser.script.frames import ScopeKind
from ir_parser.script.parser import Parser
from ir_parser.script.python import calls, expressions
from ir_parser.script.values import FAILED, UNKNOWN, BuiltinMethod, Function, Partial, Value
from ir_parser.syntax.tree import HOLE

_FORWARDS = {LANGUAGE: "T", f"{LANGUAGE}.cuda": "T.cuda"}
_INSTEAD = {
    "let Let Bind bind": "name the expression with `=`, or compute it once with `txl.local_scalar(init=...)`",
    "evaluate": "each instruction emits itself, so remove the call",
    "alloc_shared smem SMEMPool": "use `txl.smem_pool().alloc(...)`",
    "inline meta_var meta_class": "plain Python functions, values and classes work while tracing",
    "prim_func jit device_entry match_buffer": "use `@txl.kernel`",
}
_PTX_INSTEAD = "use the instruction of `txl.ptx`, which takes its destination first"
_ACCESSES = ("ld.", "st.", "atom.", "red.", "ldmatrix.", "stmatrix.", "mbarrier.")
_SIZED_COPIES = ("cp.async.ca.", "cp.async.cg.")


def call_traced(parser: Parser, callee: Value, arguments: Arguments, span: Span) -> Value:
    function = callee.callee if isinstance(callee, Partial) else callee
    if isinstance(function, Function) and parser.is_uncalled and parser.expanding:
        # Each helper is read by itself with the calls that it makes. To go deeper would be quadratic.
        parser.mark_escaped(*arguments.values())
        parser.gap(span, may_act=True)
        return UNKNOWN
    if isinstance(function, Function):
        traced = replace(function, token=dialect.token)
        callee = replace(callee, callee=traced) if isinstance(callee, Partial) else traced
        return _call_helper(parser, callee, arguments, span)
    if isinstance(callee, Instruction) and callee.match:
        if callee.match.helper == "addr":
            return _offset_pointer(parser, arguments, span)
        _check_operands(parser, callee.match.name, arguments)
    if isinstance(callee, Entry) and callee.name == "T.evaluate" and arguments.values() == [None]:
        return None  # Its operand has emitted itself.
    if isinstance(callee, Entry) and callee.name in ("T.Then", "T.Else") and not arguments.values():
        # It finds its `txl.If` only when it is entered.
        return Arm(span, ScopeKind.BRANCH, None, is_else=callee.name == "T.Else")
    result = calls.call(parser, callee, arguments, span)
    if isinstance(result, Call) and result.ty == VOID:
        emit(parser, Evaluate(span, result))
        return None
    # A cast to bool adds no node, but it does make an expression of an equality.
    return (
        replace(result, span=span)
        if is_equality(result) and isinstance(callee, Entry | BuiltinMethod)
        else result
    )


def _check_operands(parser: Parser, instruction: str, arguments: Arguments) -> None:
    if instruction.startswith(_SIZED_COPIES) and arguments.complete and len(arguments.positional) == 3:
        message = "TIRx-lite needs a fourth operand: the bytes to read, or `txl.ptx.pred(...)`"
        raise Fault(tir_rules.PTX, message)
    for value, span in (*arguments.positional, *arguments.keywords.values()):
        if is_equality(value) and is_run_time(value):
            message = f"an instruction cannot take `==` or `!=` as it is; write `txl.{value.op}(a, b)`"
            raise Fault(tir_rules.PTX_OPERAND, message, span)
    spaces = {part.partition("::")[0] for part in instruction.split(".")} & {"shared", "global"}
    for value, span in arguments.positional:
        if isinstance(value, Buffer | Function | TirScope | None):
            advice = "; give an element or `.ptr_to([...])`" if isinstance(value, Buffer) else ""
            message = f"`{span.text()}` is {noun(parser, value)}, which is no operand{advice}"
            raise Fault(tir_rules.PTX_OPERAND, message, span)
        if spaces == {"shared"} and instruction.startswith(_ACCESSES) and _is_global_address(value):
            message = f"`{instruction}` reaches shared memory, but `{span.text()}` is in global memory"
            parser.report(rules.ADDRESS_SPACE, message, span)


def _is_global_address(value: Value) -> bool:
    match value:
        case Call(op="tirx.address_of", ty=PointerType(storage_scope="global")):
            return True
    return False


def _call_helper(parser: Parser, helper: Value, arguments: Arguments, span: Span) -> Value:
    """Call a function, and close the scopes that an undecided `return` in it left open."""
    scopes = builder_of(parser).scopes
    depth = len(scopes)
    result = calls.call(parser, helper, arguments, span)
    opened = next((scope for scope in scopes[depth:] if not isinstance(scope, Marker)), None)
    if type(opened) is Branch:
        opened.exit(parser)
    return result


def _offset_pointer(parser: Parser, arguments: Arguments, span: Span) -> Value:
    match arguments.positional:
        case [pointer, offset] if isinstance(pointer.value, Expr) and isinstance(
            pointer.value.ty, PointerType
        ):
            element = pointer.value.ty.element_type
            moved = call_tirx(parser, "T.ptr_byte_offset", span, pointer, offset, str(element or "uint8"))
            return replace(moved, ty=pointer.value.ty) if isinstance(moved, Call) else moved
    parser.mark_escaped(*arguments.values())
    return UNKNOWN


@dialect.handles(ast.Call)
def _call(parser: Parser, node: ast.Call) -> Value:
    callee = parser.evaluate(node.func)
    return call_traced(parser, callee, expressions.evaluate_arguments(parser, node), parser.span(node))


@dialect.handles(ast.Attribute)
def _attribute(parser: Parser, node: ast.Attribute) -> Value:
    owner, name = parser.argument(node.value), node.attr
    if name == HOLE:
        return FAILED
    span = parser.span(expressions.attribute_piece(node))
    if isinstance(owner.value, Entry) and owner.value.name in _FORWARDS and name not in owner.value.members:
        namespace = _FORWARDS[owner.value.name]
        if parser.language.catalog.find(f"{namespace}.{name}"):
            advices = (advice for names, advice in _INSTEAD.items() if name in names.split())
            advice = next(advices, "use plain buffers and PTX") if namespace == "T" else _PTX_INSTEAD
            raise Fault(core.UNKNOWN_ATTRIBUTE, f"TIRx-lite withholds `{name}`; {advice}", span)
    if owner.value is None and parser.expanding and parser.origin.reach is not Reach.CERTAIN:
        return UNKNOWN  # A caller passes None for what its configuration never uses.
    if isinstance(owner.value, int | float | None) and not hasattr(owner.value, name):
        message = f"`{owner.span.text()}` is {noun(parser, owner.value)}, which has no `{name}`"
        raise Fault(core.UNKNOWN_ATTRIBUTE, message, span)
    if name == "__enter__" and getattr(owner.value, "kind", None) is not TirScopeKind.ATTR:
        # Where a scope that is entered by hand ends is not followed.
        UnknownScope(span, ScopeKind.WITH).enter(parser)
    value = expressions.attribute(parser, owner, name, span)
    parser.note(span.node, value)
    return value
