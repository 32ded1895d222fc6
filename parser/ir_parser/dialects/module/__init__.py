"""Modules: `@I.ir_module` classes, whose functions can name each other in any order."""

from ir_parser.dialects.module.parser import dialect

__all__ = ["dialect"]
