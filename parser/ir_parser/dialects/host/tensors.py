"""Arrays whose shape and dtype are written out, and the check of them against a function's parameters."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

from ir_parser.diagnostics.findings import are, count
from ir_parser.dialects.host.parser import HostBehaviour, HostParser, as_host, dialect
from ir_parser.dialects.host.rules import RUN_ARGUMENT
from ir_parser.dialects.host.values import BoundMethod, BuiltFunction, HostParameter, HostTensor, LibraryName
from ir_parser.ir.span import Span
from ir_parser.script.binder import Arguments
from ir_parser.script.parser import Parser
from ir_parser.script.values import UNKNOWN, Argument, Value

_DTYPES = frozenset(
    [*(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)), "float16", "float32", "float64"]
)
"""NumPy and TVM mean the same by these."""


class _Maker(NamedTuple):
    """Where a function of NumPy takes its shape and dtype, and the dtype that it gives by default."""

    shape: str
    shape_at: int
    dtype_at: int | None
    default: str | None


_NUMPY = {
    **dict.fromkeys(["zeros", "ones", "empty"], _Maker("shape", 0, 1, "float64")),
    "full": _Maker("shape", 0, 2, None),
    **dict.fromkeys(["random.uniform", "random.normal"], _Maker("size", 2, None, "float64")),
    **dict.fromkeys(["random.random", "random.standard_normal"], _Maker("size", 0, None, "float64")),
    "random.randint": _Maker("size", 2, 3, None),
}


def given(arguments: Arguments, position: int | None, keyword: str) -> Argument | None:
    is_positional = position is not None and position < len(arguments.positional)
    return arguments.positional[position or 0] if is_positional else arguments.keywords.get(keyword)


def dtype_of(value: Value) -> str | None:
    name = value.last if isinstance(value, LibraryName) else value
    return name if isinstance(name, str) and name in _DTYPES else None


def _shape_of(value: Value) -> tuple[int | None, ...] | None:
    sizes = [value] if isinstance(value, int) else value
    if not isinstance(sizes, list | tuple):
        return None
    return tuple(size if isinstance(size, int) else None for size in sizes)


def _made(maker: _Maker, arguments: Arguments) -> Value:
    shape, dtype = given(arguments, maker.shape_at, maker.shape), given(arguments, maker.dtype_at, "dtype")
    if shape is None or not arguments.complete:
        return UNKNOWN
    return HostTensor(_shape_of(shape.value), dtype_of(dtype.value) if dtype else maker.default)


def from_numpy(function: str, arguments: Arguments) -> Value:
    if function in ("random.rand", "random.randn") and arguments.positional:
        return HostTensor(_shape_of(arguments.values()) if arguments.complete else None, "float64")
    if function in ("zeros_like", "ones_like", "empty_like") and len(arguments.values()) == 1:
        return next((each for each in arguments.values() if isinstance(each, HostTensor)), UNKNOWN)
    if function == "arange":
        return _range(arguments)
    return _made(_NUMPY[function], arguments) if function in _NUMPY else UNKNOWN


def _range(arguments: Arguments) -> Value:
    """Without a dtype, `np.arange` of integers has the platform's integer, which is left unknown."""
    dtype = arguments.keywords.get("dtype")
    match arguments.positional:
        case [Argument(int(length))] if arguments.complete:
            return HostTensor((max(length, 0),), dtype_of(dtype.value) if dtype else None)
    return UNKNOWN


def call_method(tensor: HostTensor, name: str, arguments: Arguments) -> Value:
    values = [each.value for each in arguments.positional]
    if name == "astype":
        return replace(tensor, dtype=dtype_of(next(iter(arguments.values()), UNKNOWN)))
    shape = _shape_of(values[0] if len(values) == 1 else values) if values and arguments.complete else None
    # An extent of -1 is for NumPy to work out.
    return replace(tensor, shape=shape and tuple(None if size == -1 else size for size in shape))


def empty(parser: HostParser, arguments: Arguments, span: Span) -> Value:
    return _made(_Maker("shape", 0, 1, "float32"), arguments)


def copied(parser: HostParser, arguments: Arguments, span: Span) -> Value:
    source = given(arguments, 0, "arr")
    return source.value if source and isinstance(source.value, HostTensor) else UNKNOWN


@dialect.behaviour(HostTensor)
class _TensorBehaviour(HostBehaviour[HostTensor]):
    def attribute(self, parser: Parser, owner: Argument, name: str, span: Span) -> Value:
        return BoundMethod(owner.value, name) if name in ("astype", "reshape") else UNKNOWN


@dialect.behaviour(BuiltFunction)
class _BuiltFunctionBehaviour(HostBehaviour[BuiltFunction]):
    def call(self, parser: Parser, value: BuiltFunction, arguments: Arguments, span: Span) -> Value:
        check_call(as_host(parser), value, arguments, span)
        return UNKNOWN


def check_call(parser: HostParser, callee: BuiltFunction, arguments: Arguments, span: Span) -> None:
    function, parameters = callee.function, callee.function.parameters
    if parameters is None or arguments.keywords:
        return
    notes = [(function.definition, "defined here")] if function.definition else []
    wanted, found = len(parameters), len(arguments.positional)
    if found > wanted or (found < wanted and arguments.complete):
        takes = f"{count(wanted, 'argument')} ({', '.join(each.name for each in parameters)})"
        parser.complain(
            RUN_ARGUMENT, f"`{function.name}` takes {takes} but {found} {are(found)} given", span, *notes
        )
    elif function.nest is None or function.nest.has_signature:
        sizes: dict[str, int] = {}
        for parameter, (value, where) in zip(parameters, arguments.positional, strict=False):
            if isinstance(value, HostTensor) and (problem := _mismatch(parameter, value, sizes)):
                parser.complain(RUN_ARGUMENT, f"`{where.text()}` {problem}", where, *notes)


def _mismatch(parameter: HostParameter, tensor: HostTensor, sizes: dict[str, int]) -> str | None:
    name, shape, shown_shape, dtype = parameter
    if tensor.dtype and dtype in _DTYPES and tensor.dtype != dtype:
        return f"has dtype {tensor.dtype}, but `{name}` takes {dtype}"
    if shape is None or tensor.shape is None:
        return None
    problem = f"has shape {str(tensor.shape).replace('None', '?')}, but `{name}` takes {shown_shape}"
    if len(shape) != len(tensor.shape):
        return problem
    for extent, size in zip(shape, tensor.shape, strict=True):
        if size is not None and isinstance(extent, int) and extent != size:
            return problem
        if size is not None and extent and isinstance(extent, str) and sizes.setdefault(extent, size) != size:
            return f"{problem}, and `{extent}` is already {sizes[extent]}"
    return None
