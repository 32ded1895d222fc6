"""What a script says that its IR does not hold. A comparison needs it in order to be sure."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from ir_parser.ir.span import Span


class Omission(NamedTuple):
    """Arguments of a builtin that no node keeps. The node that the call made has the same span."""

    span: Span
    what: str
    """The builtin's name or, for a gap, a phrase that says what is unknown."""
    arguments: Mapping[str, object] | None = None
    """None for a gap: code beyond the analysis, which may have added statements of its own."""
    is_mistake: bool = False
    """Whether the gap is an error in the script, rather than something unknown."""

    @property
    def is_gap(self) -> bool:
        return self.arguments is None


@dataclass(frozen=True)
class Made:
    """An object of TVM's that is no node, such as a target. The same recipe makes an equal object."""

    recipe: str | None = field(default=None, kw_only=True)
