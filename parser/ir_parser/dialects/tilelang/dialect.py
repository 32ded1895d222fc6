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
from ir_parser.dialects.tilelang.handlers import (  # noqa: F401
    assignment,
    calls,
    conditions,
    decorators,
    operands,
    statements,
)

__all__ = ["dialect"]
