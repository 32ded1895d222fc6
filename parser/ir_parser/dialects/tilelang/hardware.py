"""The architectures and the limits that a kernel is checked for."""

from __future__ import annotations

from ir_parser.dialects.tilelang.tensor_cores import AMPERE, HOPPER
from ir_parser.script.parser import Parser

_MOST_SHARED_ON_ANY_GPU = 227 * 1024


def capabilities(parser: Parser) -> tuple[int, ...]:
    """Return the target's compute capability. Without one, a mistake must be one on both of the usual two."""
    target = parser.target()
    return (target.capability,) if target and target.capability else (AMPERE, HOPPER)


def on_target(parser: Parser) -> str:
    """Return the words that name the architecture in a message, if one was chosen."""
    target = parser.target()
    return f" on {target.arch}" if target and target.capability else ""


def shared_memory_limit(parser: Parser) -> int:
    target = parser.target()
    own = target.shared_memory if target else None
    return parser.language.hardware.shared_memory or own or _MOST_SHARED_ON_ANY_GPU
