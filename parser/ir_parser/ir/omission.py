"""Records what a script says but its IR does not keep, so that a comparison does not overlook it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from ir_parser.ir.span import Span


class Omission(NamedTuple):
    """The arguments of a builtin that no node keeps. The node that the call made has the same span."""

    span: Span
    what: str
    """The builtin's name or, for a gap, a phrase that says what is unknown."""
    arguments: Mapping[str, object] | None = None
    """The arguments, or None for a gap: code that we cannot follow and that may add statements."""
    is_mistake: bool = False
    """Whether the gap is an error in the script, rather than something unknown."""

    @property
    def is_gap(self) -> bool:
        return self.arguments is None


@dataclass(frozen=True)
class Made:
    """A TVM object that is not a node, such as a target. Objects with the same recipe are equal."""

    recipe: str | None = field(default=None, kw_only=True)
