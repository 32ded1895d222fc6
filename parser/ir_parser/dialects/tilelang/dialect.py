"""Importing this module registers every part of the dialect."""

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
from ir_parser.dialects.tilelang.handlers import assignment, conditions, decorators, operands, statements  # noqa: F401

__all__ = ["dialect"]
