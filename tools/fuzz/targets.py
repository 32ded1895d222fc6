"""What must hold for any text. Each target raises if it does not."""

import ast
import contextlib
import warnings

from ir_parser import ObjectPath, analyze
from ir_parser.ir.paths.object_path import mentions
from ir_parser.syntax.text import Text
from ir_parser.syntax.tree import parse
from ir_parser.workspace.base_analysis import BaseAnalysis
from ir_parser.workspace.mlir import MlirAnalysis
from support.syntax_trees import assert_well_formed, summary


def repair(source: str) -> None:
    """Any text has a tree, with a problem if Python sees one, and the same tree after any earlier text."""
    tree = parse(Text(source))
    assert_well_formed(tree)
    if _is_python(source):
        assert not tree.problems, tree.problems
    earlier = parse(Text(_without_middle(source)))
    assert summary(parse(Text(source), earlier)) == summary(tree)


def path(source: str) -> None:
    """A path is read or refused, and what is read prints as itself."""
    found = [mention.path for mention in mentions(source)]
    with contextlib.suppress(ValueError):
        found.append(ObjectPath.parse(source))
    for read in found:
        assert ObjectPath.parse(str(read)).steps == read.steps


def affine(source: str) -> None:
    """Any MLIR has diagnostics within its text, and the same ones after any earlier text."""
    analysis = MlirAnalysis(Text(source))
    assert_sound(analysis)
    earlier = MlirAnalysis(Text(_without_middle(source)))
    assert MlirAnalysis(Text(source), previous=earlier).diagnostics == analysis.diagnostics


def script(source: str) -> None:
    """Any Python has diagnostics within its text."""
    assert_sound(analyze(source))


TARGETS = {target.__name__: target for target in (repair, path, affine, script)}


def assert_sound(checked: BaseAnalysis) -> None:
    assert not checked.failures, checked.failures[0].traceback
    for diagnostic in checked.diagnostics:
        start, end = diagnostic.range
        assert start <= end and end.column <= len(checked.text.line(end.line)), diagnostic


def _without_middle(source: str) -> str:
    middle = len(source) // 2
    return source[:middle] + source[middle + 5 :]


def _is_python(source: str) -> bool:
    with warnings.catch_warnings(action="ignore"):
        try:
            ast.parse(source)
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            return False
    return True
