"""The guides of the product's dialects. Only an editor's features import them."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache

from ir_parser.script.assistance.guide import Guide
from ir_parser.workspace.language import guide_modules


@cache
def guides(token: str) -> Sequence[Guide]:
    """Return the guides to ask where a dialect is written, its own first."""
    found: dict[str, Guide] = {other: module.guide for other, module in guide_modules(token).items()}
    return found.pop(token, Guide()), *found.values()
