"""What a name evaluates to, and what may be written at a position."""

from ir_parser.script.assistance.cursor_scope import CursorScope, entry_of
from ir_parser.script.assistance.guide import CallForm, Choices
from ir_parser.script.describe import describe
from ir_parser.script.frames import STAR, Globals
from ir_parser.script.parser import Category, Language
from ir_parser.script.signatures import parameter_nodes, signature_of
from ir_parser.script.values import (
    FAILED,
    UNKNOWN,
    BuiltinMethod,
    Class,
    Description,
    Function,
    Imported,
    Instance,
    Macro,
    Native,
    Partial,
    Unknown,
    Value,
    ValueKind,
    leaves,
)
from ir_parser.workspace.index.barrier_uses import barrier_uses
from ir_parser.workspace.index.guides import guides
from ir_parser.workspace.index.index_range import index_range
from ir_parser.workspace.index.scope_index import DefinedName
