"""Where names are defined and used."""

from ir_parser.workspace.index.name_index import (
    DefinitionKind,
    FileRange,
    NameIndex,
    NameUse,
    function_of,
    is_dimension,
)
from ir_parser.workspace.python_names import flow
from ir_parser.workspace.python_names.mentions import WORD, Mentions, holds_word, normal
from ir_parser.workspace.python_names.scopes import Key, Mention, MentionKind, PythonScope, Suite
from ir_parser.workspace.python_names.syntax import (
    Definition,
    Function,
    PlacedChunk,
    chunk_at,
    chunks,
    clauses,
    covers,
    first_line,
    last_name,
    spelt,
    suites,
)
