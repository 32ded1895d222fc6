"""Importing this module registers every part of the dialect."""

from ir_parser.dialects.tirx_lite.builder import dialect
from ir_parser.dialects.tirx_lite.builtins import launch, objects, registers, roles, shared_memory  # noqa: F401
from ir_parser.dialects.tirx_lite.handlers import (  # noqa: F401
    assignment,
    conditions,
    control_flow,
    expressions,
    host,
    scopes,
    statements,
)

__all__ = ["dialect"]
