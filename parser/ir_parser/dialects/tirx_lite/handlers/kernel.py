"""A whole kernel: its parameters, its launch and its body."""

from __future__ import annotations

import ast
from collections.abc import Mapping
from functools import partial

from ir_parser.diagnostics.findings import Fault
from ir_parser.dialects.module.omissions import omissions_of
from ir_parser.dialects.tir import rules as tir_rules
from ir_parser.dialects.tir.builder import Builder, sequence
from ir_parser.dialects.tir.convert import is_understood, to_dtype, to_integer
from ir_parser.dialects.tir.handlers.function import compact_logs, variables_held_by
from ir_parser.dialects.tirx_lite import aliases, contract, rules
from ir_parser.dialects.tirx_lite.builder import KernelScope, is_builtin
from ir_parser.dialects.tirx_lite.builtins import launch, roles, shared_memory
from ir_parser.dialects.tirx_lite.handlers.expressions import call_traced
from ir_parser.dialects.tirx_lite.values import GlobalPointer, Reannotated
from ir_parser.ir.expr import Buffer, BufferType, Expr, Role, Var
from ir_parser.ir.kinds import NameKind
from ir_parser.ir.span import Span
from ir_parser.ir.stmt import Hazard, PrimFunc
from ir_parser.ir.types import INT64, PointerType
from ir_parser.script.binder import Arguments, Options, read_flag
from ir_parser.script.describe import noun
from ir_parser.script.frames import ScopeKind
from ir_parser.script.parser import Parser
from ir_parser.script.python import names
from ir_parser.script.python.imports import POSTPONED_ANNOTATIONS
from ir_parser.script.signatures import leading_name, parameter_nodes
from ir_parser.script.values import FAILED, UNKNOWN, Argument, Function, Unknown, Value

_HOST = "host"
_DEFAULT_ARCH = "sm_100a"
_PARAMETER = Role(NameKind.PARAMETER)
_HAZARDS = ~(Hazard.BLOCKS | Hazard.POOL_SIZE)


def trace_kernel(parser: Parser, function: Function, options: Options) -> PrimFunc:
    node = function.node
    assert isinstance(node, ast.FunctionDef)
    span = parser.span(function.span.node)
    decorator = parser.span(node.decorator_list[-1]) if node.decorator_list else span
    kernel = KernelScope(span, ScopeKind.FUNCTION, decorator, s_tir=False)
    builder = parser.builder = Builder(kernel)
    with parser.replayable(compact=compact_logs), parser.scope(ScopeKind.FUNCTION, node):
        parser.replay.step(node, node.args, partial(_enter, parser, function, kernel, options))
        parser.execute(node.body)
    arch = options.get("arch", _DEFAULT_ARCH)
    shared_memory.finish_pool(parser, kernel, arch)
    if len(builder.stack) > 1:
        builder.stack[1].exit(parser)
    body = sequence(kernel.statements, span)
    if not parser.origin.fragment.damaged:
        roles.check_partition(parser, kernel)
    for finding in aliases.false_snapshots(body):
        parser.unit.report(finding)
    if read_flag(options, "check_ir", True):
        contract.check(parser, body, options)
    escaped = frozenset(variables_held_by(parser.escaped_values))
    return PrimFunc(
        span,
        tuple(kernel.params),
        None,
        body,
        {"global_symbol": function.name, "tirx.cuda_arch": arch},
        name=function.name,
        s_tir=False,
        check_well_formed=False,
        unaccounted=None,
        escaped=escaped,
        omissions=omissions_of(parser),
        hazards=_HAZARDS,
    )


def _enter(parser: Parser, function: Function, kernel: KernelScope, options: Options) -> None:
    """Bind the parameters, run the host's prelude and launch the threads."""
    spec = function.node.args
    nodes = {node.arg: node for node in parameter_nodes(spec)}
    is_open = spec.vararg or spec.kwarg or function.span.damaged
    if function.span.damaged:
        parser.assume_any_name()
    annotations = {name: _annotation(parser, function, node) for name, node in nodes.items() if name != _HOST}
    spans = {name: parser.span(leading_name(node)) for name, node in nodes.items()}
    values: dict[str, Value] = {
        name: Var(spans[name], to_dtype(parser, annotation), name, _PARAMETER)
        for name, annotation in annotations.items()
        if isinstance(annotation.value, str)
    }
    scalars = {name: values.get(name, UNKNOWN) for name in annotations if not _is_pointer(annotations[name])}
    for name, annotation in annotations.items():
        if name not in values:
            values[name] = FAILED
            with parser.recovering(annotation.span.node):
                values[name] = _parameter(parser, name, spans[name], annotation, scalars)
    values = {name: values[name] for name in annotations}
    kernel.params += [value for value in values.values() if isinstance(value, Var | Buffer)]
    known = UNKNOWN if is_open else values
    host = _run_prelude(parser, function, kernel, options.get("host_prelude"), known)
    for name, where in spans.items():
        names.assign(parser, name, values.get(name, host), where)
        parser.note(where.node, values.get(name, host), where)
    launch.start(parser, kernel, options, known)


def _is_pointer(annotation: Argument) -> bool:
    return isinstance(annotation.value, GlobalPointer) or is_builtin(annotation.value, "TensorMap")


def _annotation(parser: Parser, function: Function, node: ast.arg) -> Argument:
    span = parser.span(leading_name(node))
    if isinstance(function, Reannotated):
        return Argument((function.annotations or {}).get(node.arg, UNKNOWN), span)
    if node.annotation is None:
        # A function that is decorated by a call may have been given its annotations in any way.
        if getattr(function.node, "decorator_list", None):
            message = f"`{node.arg}` needs an annotation, such as `txl.gptr[txl.f32]` or `txl.i32`"
            parser.report(tir_rules.ANNOTATION, message, span)
        return Argument(UNKNOWN, span)
    annotation = parser.argument(node.annotation)
    future = parser.unit.lookup(parser.frame, "annotations")
    if future and future.value == POSTPONED_ANNOTATIONS and not isinstance(node.annotation, ast.Name):
        message = "TIRx-lite cannot read annotations under `from __future__ import annotations`; remove that"
        parser.report(tir_rules.ANNOTATION, message, annotation.span, subject=POSTPONED_ANNOTATIONS)
    return annotation


def _parameter(
    parser: Parser, name: str, span: Span, annotation: Argument, scalars: Mapping[str, Value]
) -> Value:
    value = annotation.value
    if is_builtin(value, "TensorMap"):
        return Var(span, PointerType(), name, _PARAMETER)
    if isinstance(value, GlobalPointer):
        shape = _shape(parser, name, Argument(value.shape, annotation.span), scalars)
        return Buffer(span, BufferType(annotation.span, value.dtype, "global", shape), name)
    if is_understood(value):
        message = (
            "expected `txl.gptr[...]`, `txl.TensorMap` or a dtype such as `txl.i32`, "
            f"but `{annotation.span.text()}` is {noun(parser, value)}"
        )
        raise Fault(tir_rules.ANNOTATION, message, annotation.span)
    return UNKNOWN


def _shape(
    parser: Parser, name: str, given: Argument, scalars: Mapping[str, Value]
) -> tuple[Expr, ...] | None:
    shape, span = given
    if isinstance(shape, int):
        return tuple(Var(span, INT64, f"{name}_dim{axis}", Role(NameKind.DIMENSION)) for axis in range(shape))
    if isinstance(shape, Function):
        shape = call_traced(parser, shape, Arguments([Argument(scalars, span)]), span)
    if not isinstance(shape, tuple | list):
        return None
    return tuple(to_integer(parser, Argument(extent, span), "an extent") for extent in shape)


def _run_prelude(
    parser: Parser, function: Function, kernel: KernelScope, prelude: Value, parameters: Value
) -> Value:
    """Trace `host_prelude`, and return what the kernel gets as `host`."""
    spec = function.node.args
    has_host = any(node.arg == _HOST for node in spec.kwonlyargs)
    is_sure = not (isinstance(prelude, Unknown) or isinstance(function, Reannotated) or function.span.damaged)
    if is_sure and has_host != (prelude is not None):
        message = "`host_prelude=` and a keyword-only parameter `host` must be given together"
        parser.report(rules.KERNEL_CONTRACT, message, kernel.span)
    if isinstance(prelude, Function):
        return call_traced(parser, prelude, Arguments([Argument(parameters, kernel.span)]), kernel.span)
    return UNKNOWN
