"""`R.Tensor` and the other annotations. Their strings are read late, once it is known where they stand."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

from ir_parser.catalog.model import Entry
from ir_parser.dialects.relax.convert import dialect
from ir_parser.dialects.tir import rules as tir_rules
from ir_parser.dialects.tir.builtins.types import instantiate
from ir_parser.dialects.tir.convert import is_understood, opaque, reject, to_dtype, to_number
from ir_parser.dialects.tir.handlers.dimensions import parse_dimension
from ir_parser.ir.expr import Expr, IntImm, Var
from ir_parser.ir.relax import RelaxExpr, ShapeExpr
from ir_parser.ir.relax_types import AnyType, FuncType, RelaxType, ShapeType, TensorType, TupleType
from ir_parser.ir.span import Span
from ir_parser.ir.types import INT64
from ir_parser.script import rules as core
from ir_parser.script.describe import noun
from ir_parser.script.parser import Behaviour, BuiltinCall, Category, Parser
from ir_parser.script.values import UNKNOWN, Argument, Description, Native, Unknown, Value

_DEEPEST = 20


@dataclass(frozen=True, eq=False)
class Annotation:
    base: RelaxType | None
    """The type without its extents, fields or parameters."""
    extents: tuple[Argument, ...] | None = None
    parts: tuple[Annotation, ...] | None = None
    """A tuple's fields, or a callable's parameters."""
    result: Annotation | None = None
    exact: bool = True
    """Whether every argument was known."""
    depth: int = 0

    def strings(self) -> Iterator[Argument]:
        yield from (extent for extent in self.extents or () if isinstance(extent.value, str))
        yield from (string for part in self.parts or () for string in part.strings())


_UNKNOWN = Annotation(None, exact=False)


def to_annotation(parser: Parser, argument: Argument) -> Annotation:
    value = instantiate(parser, argument)
    if isinstance(value, Annotation):
        return value if value.depth < _DEEPEST else _UNKNOWN
    if value is None:
        return Annotation(TupleType(), parts=())
    if isinstance(value, Var) and isinstance(argument.value, Entry):
        return Annotation(value.dtype)
    if isinstance(value, Var) and parser.language.written.translated:
        return Annotation(value.dtype, exact=False)
    if is_understood(value) or isinstance(value, Native | RelaxExpr):
        message = (
            f"expected a type such as `R.Tensor(...)`, but `{argument.span.text()}` is {noun(parser, value)}"
        )
        parser.report(tir_rules.ANNOTATION, message, argument.span)
    parser.omit(argument.span, "", {"annotation": UNKNOWN})
    return _UNKNOWN


def to_type(parser: Parser, argument: Argument) -> RelaxType | None:
    return resolve(parser, to_annotation(parser, argument))


def resolve(parser: Parser, annotation: Annotation, *, in_signature: bool = False) -> RelaxType | None:
    """Return the type that an annotation stands for in the current scope."""
    base, given = annotation.base, annotation.extents
    extents = None if given is None else tuple(_extent(parser, item, in_signature) for item in given)
    parts = (
        None
        if annotation.parts is None
        else tuple(resolve(parser, part, in_signature=in_signature) for part in annotation.parts)
    )
    match base:
        case TensorType():
            ty = base if extents is None else replace(base, shape=extents)
            return ty.as_exact() if annotation.exact else ty
        case ShapeType() if extents:
            return ShapeType(extents)
        case TupleType() if parts is not None:
            return TupleType(parts)
        case FuncType() if annotation.result or parts is not None:
            result = (
                resolve(parser, annotation.result, in_signature=in_signature) if annotation.result else None
            )
            return FuncType(parts, result, base.purity)
    return base


def _extent(parser: Parser, item: Argument, in_signature: bool) -> Expr:
    if isinstance(item.value, str):
        if not in_signature:
            message = "only a signature may spell an extent as a string; use the variable itself"
            parser.report(tir_rules.ANNOTATION, message, item.span)
            return opaque(item)
        return to_extent(parser, _read_string(parser, item.value, item.span))
    return to_extent(parser, item)


def _read_string(parser: Parser, text: str, span: Span) -> Argument:
    tree = parse_dimension(parser, text, span)
    with parser.switched(origin=span.origin):
        return parser.argument(tree) if tree else Argument(UNKNOWN, span)


def to_extent(parser: Parser, item: Argument) -> Expr:
    if isinstance(item.value, RelaxExpr) and item.value.ty:
        message = f"expected an extent, but `{item.span.text()}` is {noun(parser, item.value)}"
        parser.report(core.ARGUMENT_TYPE, message, item.span)
        return opaque(item)
    extent = to_number(parser, item, "an extent")
    if isinstance(extent, IntImm):
        return IntImm(item.span, INT64, extent.value)
    if extent.dtype and extent.dtype != INT64:
        message = f"an extent in Relax must be int64, but `{item.span.text()}` is {extent.dtype}"
        parser.report(tir_rules.DTYPE_MISMATCH, message, item.span)
        return opaque(item)
    return extent


def _extents(
    call: BuiltinCall, given: Argument | None
) -> tuple[tuple[Argument, ...] | None, int | None, bool]:
    """Return the extents as written, the rank, and whether TVM knows no more than these."""
    ndim = call["ndim"]
    rank = ndim.value if isinstance(ndim.value, int) and ndim.value >= 0 else None
    if given is None:
        return None, rank, not isinstance(ndim.value, Unknown)
    value, span = given
    if isinstance(value, tuple | list):
        if rank is not None and (value or call.entry.name != "R.Shape"):
            call.parser.report(core.ARGUMENTS, "give either a shape or `ndim`, not both", ndim.span)
        return tuple(given.items()), rank, True
    if isinstance(value, ShapeExpr):
        return tuple(Argument(extent, span) for extent in value.values), rank, True
    if isinstance(value, RelaxExpr) and isinstance(value.ty, ShapeType):
        return None, value.ty.ndim, False
    if isinstance(value, RelaxExpr) and value.ty:
        call.parser.report(core.ARGUMENT_TYPE, f"expected a shape, but `{span.text()}` is {value.ty}", span)
    reject(call.parser, given, "a shape such as (128, 64)")
    return None, None, False


def to_vdevice(value: Value) -> str | None:
    """Return a device as `kind:index`. A device that is named by its index alone may be of any kind."""
    if not isinstance(value, str) or value.startswith("vdevice"):
        return None
    kind, index, *_ = (*value.split(":"), "0")
    return f"{kind}:{index}"


@dialect.builtin(
    Category.SPECIAL,
    {
        "R.Tensor": "The type of a tensor. In a signature, a string in its shape names a symbolic extent.",
        "R.dist.DTensor": "The type of a tensor that is spread over a mesh of devices.",
    },
)
def _tensor(call: BuiltinCall) -> Value:
    shape, dtype = call.given("shape"), call.given("dtype")
    if shape and isinstance(shape.value, str) and dtype is None:
        shape, dtype = None, shape
    extents, rank, exact = _extents(call, shape)
    element = to_dtype(call.parser, dtype) if dtype and dtype.value not in ("", "void") else None
    placement = None
    if call.entry.name == "R.dist.DTensor":
        parts = call["device_mesh"].value, call["placement"].value
        if call.given("device_mesh") and parts[1] == "":
            message = (
                'a distributed tensor needs a placement for each axis of its mesh, such as "S[0]" or "R"'
            )
            call.parser.report(core.ARGUMENTS, message, call.span)
        placement = (
            ", ".join(f'"{part}"' for part in parts) if all(isinstance(part, str) for part in parts) else ""
        )
    base = TensorType(None, element, rank, to_vdevice(call["vdevice"].value), placement)
    return Annotation(base, extents, exact=exact and (dtype is None or element is not None))


@dialect.builtin(Category.SPECIAL, {"R.Shape": "The type of a shape value."})
def _shape(call: BuiltinCall) -> Value:
    extents, rank, exact = _extents(call, call.given("values"))
    return Annotation(ShapeType(None, rank), extents, exact=exact)


def _parts(parser: Parser, given: list[Argument]) -> tuple[Annotation, ...]:
    if len(given) == 1 and isinstance(given[0].value, tuple | list):
        given = given[0].items()
    return tuple(to_annotation(parser, item) for item in given)


def _nested(
    base: RelaxType, parts: tuple[Annotation, ...] | None, result: Annotation | None = None
) -> Annotation:
    inner = [*(parts or ()), *filter(None, [result])]
    depth = 1 + max((part.depth for part in inner), default=0)
    return Annotation(base, None, parts, result, all(part.exact for part in inner), depth)


@dialect.builtin(Category.SPECIAL, {"R.Tuple": "The type of a tuple, by the types of its fields."})
def _tuple(call: BuiltinCall) -> Value:
    given = call.bound.rest
    if given is None or (len(given) == 1 and isinstance(given[0].value, Unknown)):
        return _UNKNOWN
    return _nested(TupleType(), _parts(call.parser, given))


@dialect.builtin(
    Category.SPECIAL, {"R.Callable": "The type of a function. With parameters, it is pure by default."}
)
def _callable(call: BuiltinCall) -> Value:
    params, result, purity = call.given("params"), call.given("ret"), call["purity"].value
    if params and isinstance(params.value, Unknown):
        return _UNKNOWN
    if params and result is None:
        call.parser.report(core.ARGUMENTS, f"`{call.name}` with parameters also needs `ret`", call.span)
    is_pure = bool(params) if purity is None else purity if isinstance(purity, bool) else None
    parts = _parts(call.parser, [params]) if params else None
    return _nested(FuncType(purity=is_pure), parts, to_annotation(call.parser, result) if result else None)


@dialect.builtin(Category.SPECIAL, dict.fromkeys(["R.Any", "R.Object"], "The type of any value at all."))
def _any(call: BuiltinCall) -> Value:
    return Annotation(AnyType())


@dialect.builtin(Category.SPECIAL, {"R.Prim": "The type of a primitive value, as `T.int64` is."})
def _primitive(call: BuiltinCall) -> Value:
    dtype = call.given("dtype")
    if call.entry.takes("value") and (value := call.given("value")):
        # Before 0.26, a string here declared a symbolic variable, as one in a shape does.
        return Annotation(None, (value,) if isinstance(value.value, str) else None, exact=False)
    element = to_dtype(call.parser, dtype) if dtype and dtype.value != "handle" else None
    return Annotation(element, exact=element is not None)


@dialect.behaviour(Annotation)
class _AnnotationBehaviour(Behaviour[Annotation]):
    def describe(self, value: Annotation) -> Description:
        return Description("Relax type")

    def attribute(self, parser: Parser, owner: Argument, name: str, span: Span) -> Value:
        assert isinstance(owner.value, Annotation)
        ty = owner.value.base
        if isinstance(ty, TensorType) and name == "shape" and ty.shape is not None:
            return ShapeExpr(span, ShapeType(ty.shape), ty.shape)
        if isinstance(ty, TensorType) and name == "dtype" and ty.dtype:
            return str(ty.dtype)
        return UNKNOWN
