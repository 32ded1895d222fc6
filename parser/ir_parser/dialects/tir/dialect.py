"""Importing this module registers every part of the dialect."""

from ir_parser.dialects.tir import assignment, conditions, decorators, omissions, operands, statements  # noqa: F401 (each registers its part of the dialect)
from ir_parser.dialects.tir.builder import dialect
from ir_parser.dialects.tir.builtins import (  # noqa: F401
    blocks,
    buffers,
    catalogued,
    control,
    expressions,
    loops,
    memory,
    ptx,
    threads,
    types,
    vectors,
    views,
)

__all__ = ["dialect"]
