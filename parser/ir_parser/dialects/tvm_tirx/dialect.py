"""Importing this module registers every part of the dialect."""

from ir_parser.dialects.tvm_tirx import omissions  # noqa: F401 (each registers its part of the dialect)
from ir_parser.dialects.tvm_tirx.builder import dialect
from ir_parser.dialects.tvm_tirx.builtins import calls, launch, tensors  # noqa: F401
from ir_parser.dialects.tvm_tirx.handlers import (  # noqa: F401
    assignment,
    decorators,
    expressions,
    relax,
    statements,
)

__all__ = ["dialect"]
