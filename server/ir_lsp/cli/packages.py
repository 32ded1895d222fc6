"""Finds which package a file is written with."""

from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from ir_lsp.cli.files import MLIR
from ir_lsp.cli.results import PackageUse
from ir_lsp.cli.source import SourceFile, Unreadable, read_bytes
from ir_parser.queries.packages import PACKAGES, TVM, package_of
from ir_parser.queries.syntax import Tree, parse


def package_use(content: bytes, tree: Tree) -> PackageUse:
    package = package_of(tree) if _mentioned(content) - {TVM} else PACKAGES[TVM]
    names = [name for name in (package.name, package.built_on) if name and name in PACKAGES]
    return PackageUse(names, TVM.encode() in content)


def foreseen_use(path: Path, known: Collection[str]) -> PackageUse | None:
    """Find a file's package before its analysis. To save a parse, return None if it adds none to `known`."""
    if path.suffix.lower() == MLIR:
        return None
    content = b""
    with suppress(Unreadable, OSError):
        content = read_bytes(path) if path.is_file() else b""  # A pipe can be read only once.
        mentioned = _mentioned(content)
        if mentioned - {TVM}:
            return (
                None if mentioned.issubset(known) else package_use(content, parse(SourceFile.read(path).text))
            )
    return PackageUse([TVM], TVM.encode() in content)


def _mentioned(content: bytes) -> set[str]:
    return {name for name in PACKAGES if name.encode() in content}
