"""Relax, the language of TVM's graphs."""

from ir_parser.dialects.relax import operators  # noqa: F401 (each registers its part of the dialect)
from ir_parser.dialects.relax.convert import dialect

__all__ = ["dialect"]
