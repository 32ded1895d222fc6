"""Importing this module registers every part of the dialect."""

from ir_parser.dialects.tir import omissions  # noqa: F401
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
from ir_parser.dialects.tir.handlers import assignment, conditions, decorators, operands, statements  # noqa: F401
from ir_parser.dialects.tir.lang import descriptors, pipelines, pools, profiler, schedulers  # noqa: F401

__all__ = ["dialect"]
