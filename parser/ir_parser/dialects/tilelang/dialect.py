"""Importing this module registers every part of the dialect."""

from ir_parser.dialects.tilelang import assignment, conditions, decorators, operands, statements  # noqa: F401 (each registers its part of the dialect)
from ir_parser.dialects.tilelang.builder import dialect
from ir_parser.dialects.tilelang.builtins import (  # noqa: F401
    buffers,
    copies,
    expressions,
    gemm,
    launch,
    loops,
    reductions,
    synchronisation,
    tensors,
)

__all__ = ["dialect"]
