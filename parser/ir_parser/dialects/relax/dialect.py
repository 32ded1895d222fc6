"""Importing this module registers every part of the dialect."""

from ir_parser.dialects.relax import (  # noqa: F401 (each registers its part of the dialect)
    annotations,
    bindings,
    calls,
    function,
    kernel_calls,
    literals,
    omissions,
    operands,
    operators,
    statements,
)
from ir_parser.dialects.relax.convert import dialect

__all__ = ["dialect"]
