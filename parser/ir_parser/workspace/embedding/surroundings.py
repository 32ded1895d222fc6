"""The names that a text may use without defining them, which depend on what reads the text."""

from __future__ import annotations

from enum import Enum, auto

from ir_parser.catalog.model import Catalog
from ir_parser.script.frames import Binding
from ir_parser.script.values import UNKNOWN, Value
from ir_parser.syntax import ipython
from ir_parser.syntax.notebook import Notebook
from ir_parser.syntax.text import Text
from ir_parser.syntax.tree import Tree
from ir_parser.workspace.language import printed


class Surroundings(Enum):
    FILE = auto()
    NOTEBOOK = auto()
    PRINTED = auto()
    """The text is what TVM's printer wrote."""
    STRING = auto()
    """The text is read by TVM's parser alone, which has names of its own."""
    GIVEN_NAMES = auto()
    """The text is read by TVM's parser, with names that the caller gives."""

    @staticmethod
    def of(tree: Tree) -> Surroundings:
        if tree.lines is not tree.text.lines:
            return Surroundings.PRINTED
        return Surroundings.NOTEBOOK if isinstance(tree.text, Notebook) else Surroundings.FILE

    def predefined(self, catalog: Catalog, name: str) -> Binding | None:
        value: Value = None
        if self is Surroundings.NOTEBOOK:
            value = UNKNOWN if ipython.is_predefined(name) else None
        elif self is Surroundings.PRINTED and name in printed.DUMP_NAMES:
            value = UNKNOWN
        elif self is not Surroundings.FILE:
            value = printed.predefined(catalog, name)
        if value is None and self is Surroundings.GIVEN_NAMES and name.isidentifier():
            value = UNKNOWN
        return None if value is None else Binding(name, value)


def lines_to_parse(text: Text) -> list[str]:
    """Return a text's own lines or, if it is printed IR, a copy whose commented imports are real ones."""
    lines = text.lines
    # A real import stands near the top, so that search ends sooner.
    if any(map(printed.REAL_IMPORT.match, lines)) or not any(map(printed.COMMENTED_IMPORT.match, lines)):
        return lines
    # The statement `0` takes the place of the comment's sign, so that no column moves.
    return [f"0;{line[2:]}" if printed.COMMENTED_IMPORT.match(line) else line for line in lines]
