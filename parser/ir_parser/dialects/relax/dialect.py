"""Importing this module registers every part of the dialect."""

from ir_parser.dialects.relax import omissions, operators  # noqa: F401
from ir_parser.dialects.relax.builtins import annotations, calls, kernel_calls, literals  # noqa: F401
from ir_parser.dialects.relax.convert import dialect
from ir_parser.dialects.relax.handlers import bindings, function, operands, statements  # noqa: F401

__all__ = ["dialect"]
