"""Finds the other files of a workspace that call a function, or that test its module."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from itertools import islice

from ir_parser.script import syntax_facts
from ir_parser.script.run import File, Run
from ir_parser.script.values import Imported

_MOST_FILES = 6


def importers(run: Run, home: File, name: str) -> Iterator[tuple[File, str]]:
    """Yield the nearest files that import a name from `home`, each with its spelling there."""
    path = home.globals.path
    files = run.finder.mentioning(name, path) if path else ()
    found = ((file, spelt) for file in files for spelt in _spellings(run, file, home, name))
    for file, spelt in islice(found, _MOST_FILES):
        run.load(file)
        yield file, spelt


def _spellings(run: Run, file: File, home: File, name: str) -> Iterator[str]:
    def is_home(level: int, module: str) -> bool:
        source = run.finder.find(Imported(file.globals, level, module))
        found, wanted = source and source.globals.path, home.globals.path
        if not (source and found and wanted):
            return False
        # A package around the module may pass its name on.
        is_package = found.name == "__init__.py" and found.parent in wanted.parents
        return found == wanted or (is_package and wanted.stem in source.tree.text.source)

    stem = home.globals.path and home.globals.path.stem
    for chunk in file.tree.chunks:
        for node in syntax_facts.statements(chunk.body) if "import" in chunk.source else ():
            for alias in node.names if isinstance(node, ast.Import | ast.ImportFrom) else ():
                level, spelt = getattr(node, "level", 0), alias.asname or alias.name
                parent = getattr(node, "module", None) or ""
                if alias.name == name and isinstance(node, ast.ImportFrom) and is_home(level, parent):
                    yield spelt
                elif alias.name.rpartition(".")[2] == stem and is_home(
                    level, f"{parent}.{alias.name}".lstrip(".")
                ):
                    yield f"{spelt}.{name}"


def related(run: Run) -> Iterator[File]:
    """Yield the document, then the tests that are named after it, and then the files that mention it."""
    yield run.document
    if path := run.document.globals.path:
        yield from islice(run.finder.tests_of(path), _MOST_FILES)
        yield from islice(run.finder.mentioning(path.stem, path), _MOST_FILES)
