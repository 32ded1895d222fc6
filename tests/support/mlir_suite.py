"""Reads `maps.md`."""

import re

from ir_parser.syntax.text import Text
from ir_parser.workspace.mlir import MlirAnalysis
from support.folders import SUITES

_BLOCK = re.compile(r"^## ([^\n]+)\n.*?^```mlir\n(.*?)^```", re.MULTILINE | re.DOTALL)
_CLAIM = re.compile(r"// (error|warning): \[([\w-]+)\](?: at `(.*?)`)?(?: (\S.*?))?(?=  // |$)")

CASES = {
    f"{heading} {number}": source.rstrip("\n") + "\n"
    for heading, block in _BLOCK.findall((SUITES / "mlir" / "maps.md").read_text(encoding="utf-8"))
    for number, source in enumerate(block.split("\n\n"), 1)
}


def claims(source):
    """Return the line, severity, code, blamed text and words of each claim."""
    return [(n, *claim) for n, line in enumerate(source.split("\n")) for claim in _CLAIM.findall(line)]


def diagnostics(source):
    return MlirAnalysis(Text(source)).diagnostics
