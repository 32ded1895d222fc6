"""Texts, positions and syntax trees, and what is being typed at the cursor."""

from ir_parser.script import syntax_facts
from ir_parser.syntax.cursor import Bracket, Cursor, Slot, header_above, read_cursor
from ir_parser.syntax.excerpts import COLOUR_CODE, excerpt, python_fences
from ir_parser.syntax.logical_lines import indentation, scan_line
from ir_parser.syntax.notebook import Notebook
from ir_parser.syntax.pauses import on_pause, pause
from ir_parser.syntax.text import Encoding, Position, Range, Text, width
from ir_parser.syntax.tokens import CLOSER_OF
from ir_parser.syntax.tree import HOLE, Tree, parse
