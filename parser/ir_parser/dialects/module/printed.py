"""What TVM's printer writes, and the names that `from_source` defines when it reads that back."""

from __future__ import annotations

import re

from ir_parser.catalog.model import Catalog
from ir_parser.dialects.module.rules import UNBOUND_VARIABLE
from ir_parser.script.parser import Parser
from ir_parser.script.python.imports import POSTPONED_ANNOTATIONS
from ir_parser.script.values import UNKNOWN, Native, Value

PARSE_FUNCTION = "from_source"
WELL_FORMED_RULES = (UNBOUND_VARIABLE.code,)
"""Its `check_well_formed=False` turns these off, together with the rules of the verifier."""
COMMENTED_IMPORT = re.compile(r"# (?:from tvm[\w.]* import \w+|import tvm[\w.]*)(?: as \w+)?\s*$")
REAL_IMPORT = re.compile(r"\s*(?:from|import)\s.*(?:tvm|tilelang|\*|\b[TRI]\b)")

_PATHS = {
    "tvm": "tvm",
    **dict.fromkeys(("I", "ir"), "I"),
    **dict.fromkeys(("T", "tir", "tirx"), "T"),
    **dict.fromkeys(("R", "relax"), "R"),
    "Tx": "Tx",
    "Axis": "tvm.tirx.layout.Axis",
}
_VALUES: dict[str, Value] = {
    # The text is never run, so Python does not evaluate its annotations.
    "annotations": POSTPONED_ANNOTATIONS,
    "TypeVar": Native("typing.TypeVar"),
}
_DUMP_MARK = "<printed>"
DUMP_NAMES = ("metadata", _DUMP_MARK)
"""Only printed IR has these. The printer leaves its constants out, unless it is asked for them."""


def is_dump(parser: Parser) -> bool:
    """Whether TVM printed this text. It prints some valid IR in forms that its own parser rejects."""
    return parser.unit.lookup(parser.frame.file, _DUMP_MARK) is not None


def predefined(catalog: Catalog, name: str) -> Value:
    """Return the value of a name that `from_source` defines, or else None."""
    return (catalog.find(_PATHS[name]) or UNKNOWN) if name in _PATHS else _VALUES.get(name)
