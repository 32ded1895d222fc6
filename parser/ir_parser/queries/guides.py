"""The guides of the product's dialects. Only an editor's features import them."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache

from ir_parser.dialects import module, relax, tir
from ir_parser.dialects.module.guide import ModuleGuide
from ir_parser.dialects.relax.guide import RelaxGuide
from ir_parser.dialects.tilelang import detection
from ir_parser.dialects.tir.guide import TirGuide
from ir_parser.script.guide import Guide

_GUIDES = {
    module.dialect.token: ModuleGuide(),
    tir.dialect.token: TirGuide(),
    relax.dialect.token: RelaxGuide(),
}


@cache
def guides(token: str) -> Sequence[Guide]:
    """Return the guides to ask where a dialect is written, its own first."""
    if token == detection.PACKAGE:
        from ir_parser.dialects.tilelang.guide import TileLangGuide

        return TileLangGuide(), *_GUIDES.values()
    return _GUIDES.get(token, Guide()), *(guide for other, guide in _GUIDES.items() if other != token)
