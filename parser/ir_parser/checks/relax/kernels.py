"""Checks what graphs assume of their kernels. It needs the kernels' bodies, so it runs on a module."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple
from weakref import WeakKeyDictionary

from ir_parser.checks.effects.events import Definition
from ir_parser.checks.effects.history import History
from ir_parser.checks.effects.summary import summarise
from ir_parser.checks.effects.trace import trace_function
from ir_parser.checks.relax import rules
from ir_parser.checks.relax.graph import CALL_TIR, bindings_in
from ir_parser.checks.tir.memory.reductions import missing_init
from ir_parser.checks.tir.memory.unwritten import uninitialised_read
from ir_parser.diagnostics.findings import Finding
from ir_parser.ir.expr import Buffer, Call, StringImm
from ir_parser.ir.node import Node
from ir_parser.ir.outline import block_of, substatements
from ir_parser.ir.relax import GlobalVar, RelaxCall, RelaxFunction
from ir_parser.ir.relax_types import TupleType
from ir_parser.ir.span import Span
from ir_parser.ir.stmt import BufferStore, DeclBuffer, Evaluate, IRModule, PrimFunc, Stmt, Undecided
from ir_parser.script.binder import callee_text


class _KernelCall(NamedTuple):
    kernel: str
    inputs: frozenset[int]
    """The positions of the parameters that the kernel must not change."""
    parameters: int
    """The number of parameters that the call supplies. A kernel with fewer is a different mistake."""
    span: Span
    outputs: int
    """The number of buffers that the call allocates for the kernel to fill."""


# An edit leaves all functions but one as they were.
_calls: WeakKeyDictionary[RelaxFunction, list[_KernelCall]] = WeakKeyDictionary()
_early_reads: WeakKeyDictionary[PrimFunc, dict[Buffer, Finding]] = WeakKeyDictionary()


def check(root: Node) -> Iterator[Finding]:
    if not isinstance(root, IRModule):
        return
    for graph in (function for function in root.functions.values() if isinstance(function, RelaxFunction)):
        if graph not in _calls:
            _calls[graph] = list(_kernel_calls(graph))
        for name, inputs, parameters, span, outputs in _calls[graph]:
            kernel = root.functions.get(name)
            if not isinstance(kernel, PrimFunc) or len(kernel.params) < parameters:
                continue
            summary = summarise(kernel.body)
            for parameter in (kernel.params[index] for index in sorted(inputs)):
                may_change = parameter in summary.stores or parameter in summary.aliased
                if may_change and (store := _first_store(kernel, parameter)):
                    message = (
                        f"this changes `{parameter.name}`, which `{graph.name}` passes to "
                        f"`{callee_text(span)}` as an input; only outputs may be written"
                    )
                    yield Finding(rules.INPUT_WRITTEN, message, store, ((span, "the call"),))
            for output in kernel.params[parameters - outputs : parameters]:
                if isinstance(output, Buffer) and (read := _read_before_written(kernel).get(output)):
                    message = (
                        f"{read.message}; `{callee_text(span)}` gives a kernel outputs that hold no value"
                    )
                    yield Finding(read.rule, message, read.span, ((span, "the call"),), output)


def _read_before_written(kernel: PrimFunc) -> dict[Buffer, Finding]:
    """Return the parameters that a kernel both reads and writes, and of which it reads an element first."""
    if kernel not in _early_reads:
        summary, found = summarise(kernel.body), _early_reads.setdefault(kernel, {})
        updated = [each for each in kernel.params if isinstance(each, Buffer) and each in summary.stores]
        if not summary.uses.isdisjoint(updated) and (trace := trace_function(kernel)):
            history = History(kernel, trace)
            for buffer in filter(history.is_in_view, updated):
                accesses = history.buffers[buffer].accesses
                # A reduction block without a start has been reported already.
                read = missing_init(accesses) is None and uninitialised_read(
                    accesses, Definition(buffer, trace.reader)
                )
                found.update({buffer: read} if read else {})
    return _early_reads[kernel]


def _kernel_calls(graph: RelaxFunction) -> Iterator[_KernelCall]:
    for binding in bindings_in(graph.body):
        call = binding.value
        if not (isinstance(call, RelaxCall) and call.op in CALL_TIR and not call.span.damaged):
            continue
        kernel, arguments = call.args
        if not (isinstance(kernel, GlobalVar) and isinstance(arguments.ty, TupleType)):
            continue
        given = range(len(arguments.ty.fields))
        outputs = len(call.ty.fields) if isinstance(call.ty, TupleType) else 1
        indices = call.attrs.get("inplace_indices", [])
        overwritten = [
            index for index in (indices if isinstance(indices, list) else [indices]) if index != -1
        ]
        inputs = frozenset(index for index in given if index not in overwritten)
        # An index that is unknown or faulty may stand for any argument.
        is_inplace = call.op == "relax.call_tir_inplace"
        if len(inputs) + len(overwritten) == len(given) and bool(overwritten) == is_inplace:
            yield _KernelCall(
                kernel.name_hint, inputs, len(inputs) + outputs, call.span, 0 if is_inplace else outputs
            )


def _first_store(kernel: PrimFunc, parameter: Node) -> Span | None:
    """Return the first store to a parameter, also through views and writable pointers."""
    views, pending = {parameter}, [kernel.body]
    while pending:
        statement = pending.pop()
        if isinstance(statement, BufferStore) and statement.buffer in views:
            return statement.span
        if pointer := _written_pointer(statement, views):
            return pointer
        match statement:
            case DeclBuffer(data=Call(op="tirx.buffer_data", args=(source,))) if source in views:
                views.add(statement.buffer)
        if block := block_of(statement):
            views.update(match.buffer for match in block.match_buffers if match.source.source in views)
        summary = summarise(statement)
        if not (isinstance(statement, Undecided) or views.isdisjoint(summary.stores | summary.aliased)):
            pending += reversed(substatements(statement))
    return None


def _written_pointer(statement: Stmt, views: set[Node]) -> Span | None:
    """Return where a call is handed `A.access_ptr("w")`."""
    call = statement.value if isinstance(statement, Evaluate) else None
    for argument in call.args if isinstance(call, Call) else ():
        match argument:
            case Call(op="tirx.tvm_access_ptr", args=(source, StringImm(value="w"), *_)) if source in views:
                return argument.span
    return None
