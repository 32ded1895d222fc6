"""Records what a script says but its IR does not keep, so that a comparison does not overlook it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from ir_parser.ir.span import Span

UNKNOWN_CODE = "is not known until the file runs"


class Omission(NamedTuple):
    """The arguments of a builtin that no node keeps. The node that the call made has the same span."""

    span: Span
    what: str
    """The builtin's name or, for a gap, a phrase that says what is unknown."""
    arguments: Mapping[str, object] | None = None
    """The arguments, or None for a gap: code that we cannot follow and that may add statements."""
    is_mistake: bool = False
    """Whether the gap is an error in the script, rather than something unknown."""
    may_act: bool = False
    """Whether it is code that may do anything when the kernel runs, such as wait at a barrier."""

    @property
    def is_gap(self) -> bool:
        return self.arguments is None

    @property
    def is_unknown_code(self) -> bool:
        """Whether the gap is code that was not followed, and not merely IR that is kept in another form."""
        return self.is_gap and self.what is UNKNOWN_CODE


@dataclass(frozen=True)
class Made:
    """A TVM object that is not a node, such as a target. Objects with the same recipe are equal."""

    recipe: str | None = field(default=None, kw_only=True)
