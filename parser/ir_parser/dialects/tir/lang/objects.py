"""An object of one of the library's classes, and the means by which its methods emit statements."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TypeVar

from ir_parser.diagnostics.findings import Fault
from ir_parser.dialects.tir import arithmetic
from ir_parser.dialects.tir.builder import TirScope, builder_of, dialect, emit, sequence
from ir_parser.dialects.tir.convert import to_number
from ir_parser.dialects.tir.handlers import access
from ir_parser.dialects.tir.handlers.operands import member
from ir_parser.dialects.tir.values import LibraryObject
from ir_parser.ir.expr import OUTPUT, Buffer, Call, Expr, IntImm, Opaque, TensorLoad
from ir_parser.ir.kinds import NameKind
from ir_parser.ir.span import Reach, Span
from ir_parser.ir.stmt import AllocBuffer, BufferStore, Evaluate, IfThenElse, Stmt
from ir_parser.ir.types import INT32, UINT32, VOID, DType, PointerType
from ir_parser.script import rules as core
from ir_parser.script.frames import ScopeKind
from ir_parser.script.parser import Behaviour, BuiltinCall, Category, Parser
from ir_parser.script.values import UNKNOWN, Argument, Description, Value

PACKAGE = "tvm.backend.cuda.lang"
Operand = Expr | int
R = TypeVar("R", bound=Callable[["Emitter"], Value])


@dataclass
class Emitter:
    """A call of a constructor or method. All that it emits has the call's span."""

    call: BuiltinCall
    parser: Parser = field(init=False)
    span: Span = field(init=False)

    def __post_init__(self) -> None:
        self.parser, self.span = self.call.parser, self.call.span

    @property
    def receiver(self) -> LibraryObject:
        assert isinstance(self.call.receiver, LibraryObject)
        return self.call.receiver

    def new(self, class_name: str, **fields: Value) -> LibraryObject:
        return LibraryObject(self.span, class_name, fields)

    def change(self, owner: LibraryObject, **fields: Value) -> None:
        """Set fields, unless the code never runs. If it may or may not run, they become Unknown."""
        reach = self.parser.origin.reach
        depend_on(self.parser, owner)
        if reach is not Reach.NEVER and not self.parser.is_uncalled:
            owner.fields |= fields if reach is Reach.CERTAIN else dict.fromkeys(fields, UNKNOWN)

    def refuse(self, message: str) -> Fault:
        return Fault(core.INVALID_OPERATION, message, self.span)

    def number(self, value: Value) -> Expr:
        return to_number(self.parser, value if isinstance(value, Argument) else Argument(value, self.span))

    def __getitem__(self, parameter: str) -> Expr:
        return self.number(self.call[parameter])

    def op(self, op: str, a: Value, b: Value) -> Expr:
        return arithmetic.operate(op, self.number(a), self.number(b), self.span)

    def unsigned(self, value: Value, dtype: DType = UINT32) -> Expr:
        return arithmetic.cast(self.number(value), dtype, self.span)

    def unknown(self, dtype: DType = INT32) -> Expr:
        return Opaque(self.span, dtype)

    def scalar(self, dtype: DType = INT32) -> TensorLoad:
        buffer = access.scalar_buffer(dtype, "local", self.span)
        emit(self.parser, AllocBuffer(self.span, buffer))
        return TensorLoad(self.span, dtype, buffer, (access.integer(0, self.span),))

    def store(self, scalar: Value, value: Value) -> None:
        if isinstance(scalar, TensorLoad):
            stored = arithmetic.cast(self.number(value), scalar.dtype, self.span)
            emit(self.parser, BufferStore(self.span, scalar.source, stored, scalar.indices))

    def pointer(self, buffer: Value, index: Value = 0) -> Expr:
        if not isinstance(buffer, Buffer):
            return Opaque(self.span, PointerType())
        ty = PointerType(buffer.ty.dtype, buffer.ty.storage_scope)
        return Call(self.span, ty, "tirx.address_of", (buffer, self.number(index)))

    def intrinsic(self, name: str, dtype: DType = VOID, /, **operands: Expr) -> Call:
        return Call(self.span, dtype, f"tirx.{name}", tuple(operands.values()), tuple(operands))

    def run(self, name: str, output: Expr | None = None, /, **operands: Expr | None) -> None:
        """Emit an instruction, with its operands under the names that the catalog gives them."""
        given = {key: value for key, value in {OUTPUT: output, **operands}.items() if value is not None}
        emit(self.parser, Evaluate(self.span, self.intrinsic(name, VOID, **given)))

    @contextmanager
    def inside(self, wrap: Callable[[Stmt], Stmt]) -> Iterator[None]:
        """Collect the statements of a `with` block, and emit what `wrap` makes of them."""
        scopes, scope = builder_of(self.parser).scopes, TirScope(self.span, ScopeKind.BRANCH)
        scopes.append(scope)
        try:
            yield
        finally:
            del scopes[scopes.index(scope) :]
        emit(self.parser, wrap(sequence(scope.statements, self.span)))

    @contextmanager
    def when(self, condition: Value) -> Iterator[None]:
        with self.inside(lambda body: IfThenElse(self.span, self.number(condition), body, None)):
            yield


def depend_on(parser: Parser, pool: LibraryObject) -> None:
    """Have this statement parsed again whenever the statements before it leave the pool in another state."""
    parser.replay.will_mutate(pool)


def integer(value: Value) -> int | None:
    return value.value if isinstance(value, IntImm) else value if isinstance(value, int) else None


def constructor(summaries: Mapping[str, str]) -> Callable[[R], R]:
    """Register a rule for some classes. A release whose catalog lacks their members gives Unknown."""

    def register(rule: R) -> R:
        def construct(call: BuiltinCall) -> Value:
            if call.entry.catalog.fields(call.entry.name.rpartition(".")[2]):
                return rule(Emitter(call))
            call.parser.mark_escaped(*[argument.value for argument in call.ordered()])
            return UNKNOWN

        names = {name if "." in name else f"{PACKAGE}.{name}": text for name, text in summaries.items()}
        dialect.builtin(Category.SPECIAL, names)(construct)
        return rule

    return register


def method(classes: Iterable[str], **summaries: str) -> Callable[[R], R]:
    def register(rule: R) -> R:
        names = {f"{owner}:{name}": text for owner in classes for name, text in summaries.items()}
        dialect.builtin(Category.SPECIAL, names)(lambda call: rule(Emitter(call)))
        return rule

    return register


@dialect.behaviour(LibraryObject)
class LibraryObjectBehaviour(Behaviour[LibraryObject]):
    def describe(self, value: LibraryObject) -> Description:
        settings = (
            f"{name} = {integer(item)}" for name, item in value.fields.items() if _is_setting(name, item)
        )
        notes = ", ".join(settings)
        return Description("object", value.class_name.lstrip("_"), (notes,) if notes else ())

    def attribute(self, parser: Parser, owner: Argument, name: str, span: Span) -> Value:
        assert isinstance(owner.value, LibraryObject)
        if name not in owner.value.fields:
            return member(parser, owner, owner.value.class_name, name, span)
        if name in _CHANGING:
            depend_on(parser, owner.value)
        return owner.value.fields[name]

    def named(self, value: LibraryObject, name: str, span: Span) -> None:
        if value.name:
            return
        value.name = name
        for key, item in value.fields.items():
            part = (
                item.source if isinstance(item, TensorLoad) and item.source.kind is NameKind.SCALAR else item
            )
            if isinstance(part, LibraryObject) and part.span == value.span:
                self.named(part, f"{name}.{key}", span)
            elif isinstance(part, Buffer) and part.span == value.span:
                part.name = name if key == "buf" else f"{name}.{key}"


_CHANGING = ("offset", "max_offset")
"""The fields that a pool's methods change."""


def _is_setting(name: str, value: Value) -> bool:
    return name not in _CHANGING and name[0] != "_" and integer(value) is not None
