"""The guides of the product's dialects. Only an editor's features import them."""

from __future__ import annotations

from collections.abc import Mapping

from ir_parser.dialects import module, relax, tir
from ir_parser.dialects.module.guide import ModuleGuide
from ir_parser.dialects.relax.guide import RelaxGuide
from ir_parser.dialects.tir.guide import TirGuide
from ir_parser.script.guide import Guide

GUIDES: Mapping[str, Guide] = {
    module.dialect.token: ModuleGuide(),
    tir.dialect.token: TirGuide(),
    relax.dialect.token: RelaxGuide(),
}
"""By dialect token."""
