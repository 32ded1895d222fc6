"""Whether a file is written in TIRx-lite. Every file is asked this."""

from __future__ import annotations

import ast

from ir_parser.script import syntax_facts
from ir_parser.syntax.fragments import per_fragment
from ir_parser.syntax.tree import Fragment, Tree

PACKAGE = "tirx_kernels"
LANGUAGE = f"{PACKAGE}.tirx_lite"


def is_used(tree: Tree) -> bool:
    return any(map(_imports_language, tree.chunks))


@per_fragment
def _imports_language(chunk: Fragment) -> bool:
    return "tirx_lite" in chunk.source and any(
        f"{syntax_facts.imported_path(node, alias)}.".startswith(f"{LANGUAGE}.")
        for node in syntax_facts.statements(chunk.body)
        if isinstance(node, ast.Import | ast.ImportFrom)
        for alias in node.names
    )
