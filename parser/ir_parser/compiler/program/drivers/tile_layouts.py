"""Reads the layouts that TileLang inferred, and works out where each element is."""

from __future__ import annotations

import contextlib
import math
import operator
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ..messages import BufferLayout

_LONGEST_SIDE = 256
_OPERATIONS: dict[str, Callable[..., Any]] = {
    "Add": operator.add,
    "Sub": operator.sub,
    "Mul": operator.mul,
    "FloorDiv": operator.floordiv,
    "FloorMod": operator.mod,
    "Div": operator.floordiv,
    "Mod": operator.mod,
    "Min": np.minimum,
    "Max": np.maximum,
    "bitwise_xor": operator.xor,
    "bitwise_and": operator.and_,
    "bitwise_or": operator.or_,
    "shift_left": operator.lshift,
    "shift_right": operator.rshift,
}


def read(tvm: Any, module: Any) -> Iterator[BufferLayout]:
    """Yield the layout of each fragment and shared tile whose shape is constant."""
    layouts: dict[Any, Any] = {}

    def visit(node: Any) -> None:
        for buffer in getattr(node, "alloc_buffers", ()):
            if buffer.scope() in ("shared", "shared.dyn"):
                layouts.setdefault(buffer, None)
        if hasattr(node, "alloc_buffers"):
            layouts.update(node.annotations.get("layout_map", {}).items())

    for function in module.functions.values():
        (getattr(tvm, "tirx", None) or tvm.tir).stmt_functor.post_order_visit(function.body, visit)
    for buffer, layout in layouts.items():
        # A layout that cannot be worked out must not cost the verdict.
        with contextlib.suppress(AttributeError, KeyError, TypeError, ValueError):
            yield _evaluated(buffer, layout)


def _evaluated(buffer: Any, layout: Any) -> BufferLayout:
    shape = [int(extent) for extent in (buffer.shape if layout is None else layout.get_input_shape())]
    rows, columns = (min(extent, _LONGEST_SIDE) for extent in [1, *shape][-2:])
    indices = [*[0] * len(shape), *np.indices((rows, columns))][-len(shape) :]
    is_fragment = hasattr(layout, "thread")
    if layout is None:
        sizes, places, values = shape, indices, {}
    else:
        values = dict(zip(map(str, layout.get_forward_vars()), indices, strict=True))
        sizes = [int(extent) for extent in layout.get_output_shape()]
        places = [_value(index, values) for index in layout.index]
    offsets = sum(place * math.prod(sizes[at + 1 :]) for at, place in enumerate(places))
    # With warp specialisation, the threads that hold a fragment are not the block's first.
    first = int(layout.thread_range.min) if getattr(layout, "thread_range", None) is not None else 0

    def listed(grid: Any) -> list[int]:
        return [*map(int, np.broadcast_to(grid, (rows, columns)).flat)]

    return {
        "name": str(buffer.name),
        "line": int(buffer.span.line) if buffer.span else None,
        "shape": shape,
        "dtype": str(buffer.dtype),
        "bits": int(buffer.dtype.bits * buffer.dtype.lanes),
        "rows": rows,
        "columns": columns,
        "threads": listed(_value(layout.thread, values) + first) if is_fragment else None,
        "offsets": listed(offsets),
        "thread_count": int(layout.get_thread_size()) if is_fragment else 0,
        "per_thread": math.prod(sizes) if is_fragment else 0,
        "copies": int(layout.replicate_size) if is_fragment else 1,
        "formula": "" if layout is None else repr(layout),
    }


def _value(node: Any, variables: dict[str, Any]) -> Any:
    kind = type(node).__name__
    if kind == "Var":
        # The only other variable numbers the copies of a replicated fragment.
        return variables.get(str(node), 0)
    if kind == "Cast":
        return _value(node.value, variables)
    if kind == "Call":
        return _OPERATIONS[node.op.name.rpartition(".")[2]](*(_value(item, variables) for item in node.args))
    if kind in _OPERATIONS:
        return _OPERATIONS[kind](_value(node.a, variables), _value(node.b, variables))
    return int(node)
