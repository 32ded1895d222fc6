"""The behaviour of TIRx-lite's own objects, and the rules of `RingState`."""

from __future__ import annotations

import ast
from collections.abc import Callable, Mapping
from typing import TypeVar

from ir_parser.diagnostics.findings import Fault
from ir_parser.dialects.tir.convert import to_number
from ir_parser.dialects.tir.lang.objects import Emitter, LibraryObjectBehaviour, depend_on
from ir_parser.dialects.tir.values import LibraryObject
from ir_parser.dialects.tirx_lite.builder import dialect
from ir_parser.dialects.tirx_lite.detection import PACKAGE
from ir_parser.dialects.tirx_lite.values import TracedObject
from ir_parser.ir.expr import Opaque
from ir_parser.ir.span import Span
from ir_parser.ir.types import UINT32, DType
from ir_parser.script import rules as core
from ir_parser.script.parser import Category, Parser
from ir_parser.script.python.members import no_member
from ir_parser.script.values import UNKNOWN, Argument, BuiltinMethod, Value

R = TypeVar("R", bound=Callable[[Emitter], Value])
DESCRIPTOR = DType("uint", 64)


def emitting(summaries: Mapping[str, str]) -> Callable[[R], R]:
    """Register a rule that emits several statements. A method is named as `Class:name`."""

    def register(rule: R) -> R:
        dialect.builtin(Category.SPECIAL, summaries)(lambda call: rule(Emitter(call)))
        return rule

    return register


def member(parser: Parser, owner: Argument, class_name: str, name: str, span: Span) -> Value:
    """Return a method that the catalog lists for one of the package's classes."""
    fields = parser.language.libraries[PACKAGE].fields(class_name)
    if name in fields:
        return BuiltinMethod(owner.value, fields[name]) if fields[name].callable else UNKNOWN
    if fields and not name.startswith("_"):
        raise no_member(owner.span.text(), name, fields, span)
    return UNKNOWN


@dialect.behaviour(TracedObject)
class _TracedObjectBehaviour(LibraryObjectBehaviour):
    def attribute(self, parser: Parser, owner: Argument, name: str, span: Span) -> Value:
        assert isinstance(owner.value, TracedObject)
        fields = owner.value.fields
        if name == "bytes" and isinstance(pool := fields.get("pool"), LibraryObject):
            depend_on(parser, pool)
            return pool.fields["max_offset"]
        return fields[name] if name in fields else member(parser, owner, owner.value.class_name, name, span)

    def subscript(self, parser: Parser, value: LibraryObject, index: Argument, span: Span) -> Value:
        if value.class_name != "KTile":
            return NotImplemented
        shared = {name: item for name, item in value.fields.items() if name != "stages"}
        return TracedObject(span, "KTileView", {**shared, "tile": value, "stage": index.value})

    def binary(self, parser: Parser, op: type[ast.AST], left: Argument, right: Argument, span: Span) -> Value:
        own, offset = (left, right) if isinstance(left.value, TracedObject) else (right, left)
        assert isinstance(own.value, TracedObject)
        if op is not ast.Add or own.value.class_name != "KDesc":
            return NotImplemented
        parts = Argument(own.value.fields["value"], span), offset
        return Opaque(span, DESCRIPTOR, "", tuple(to_number(parser, part) for part in parts))


@emitting({"RingState": "The unsigned stage and phase of a place in a ring, which moves by a stride."})
def _ring(made: Emitter) -> Value:
    depth, stride = made.call["depth"], made.call["stride"]
    if (
        isinstance(depth.value, int)
        and isinstance(stride.value, int)
        and not 1 <= stride.value <= depth.value
    ):
        raise Fault(
            core.ARGUMENT_TYPE, f"a ring of {depth.value} stages cannot have a stride of {stride.value}"
        )
    settings = {"depth": depth.value, "stride": stride.value}
    ring = TracedObject(
        made.span, "RingState", {**settings, "stage": made.scalar(UINT32), "phase": made.scalar(UINT32)}
    )
    _place(made, ring)
    return ring


def _place(made: Emitter, ring: LibraryObject) -> None:
    for name in ("stage", "phase"):
        made.store(ring.fields[name], made.call[name])


@emitting({"RingState:init": "Goes to the given stage and phase."})
def _restart(made: Emitter) -> Value:
    _place(made, made.receiver)
    return None


@emitting({"RingState:advance": "Moves on by the stride. Past the last stage, the phase flips."})
def _advance(made: Emitter) -> Value:
    own = made.receiver.fields
    stage, phase, depth = own["stage"], own["phase"], made.unsigned(own["depth"])
    made.store(stage, made.op("Add", stage, made.unsigned(own["stride"])))
    with made.when(made.op("GE", stage, depth)):
        made.store(stage, made.op("Sub", stage, depth))
        made.store(phase, made.op("BitwiseXor", phase, made.unsigned(1)))
    return None
