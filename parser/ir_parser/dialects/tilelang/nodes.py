"""The IR nodes that TileLang adds to TIR's, for the checks that look at a whole kernel."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

from ir_parser.dialects.tilelang.tensor_cores import Product
from ir_parser.ir.expr import Buffer
from ir_parser.ir.node import NOTE
from ir_parser.ir.stmt import PrimFunc, TilePrimitiveCall


class Pairing(NamedTuple):
    """The source of two values that an operation needs to be equal, and of which one is not known."""

    first: str
    second: str
    what: str = "extents"


@dataclass(eq=False, slots=True)
class TileOperation(TilePrimitiveCall):
    """An operation on whole tiles. Its last argument is the region that it writes."""

    ir_class = "TilePrimitiveCall"

    product: Product | None = field(default=None, metadata=NOTE)
    """For a `T.gemm`, all that decides its instruction, if that is known."""
    axis: int | None = field(default=None, metadata=NOTE)
    """For a reduction, the dimension that it removes."""
    paired: tuple[Pairing, ...] = field(default=(), metadata=NOTE)


@dataclass(eq=False, slots=True)
class TileProgram(PrimFunc):
    ir_class = "PrimFunc"

    unfollowed: frozenset[Buffer] = field(default=frozenset(), metadata=NOTE)
    """The buffers that are viewed, or given to code that cannot be followed."""
    laid_out: frozenset[Buffer] = field(default=frozenset(), metadata=NOTE)
    """The buffers whose layout the author gives."""
