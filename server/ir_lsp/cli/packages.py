"""Finds which package a file is written with, before any file is analysed."""

from contextlib import suppress
from pathlib import Path

from ir_lsp.cli.files import MLIR
from ir_lsp.cli.results import PackageUse
from ir_lsp.cli.source import SourceFile, Unreadable, read_bytes
from ir_parser.queries.packages import PACKAGES, TVM, package_of
from ir_parser.queries.syntax import parse


def package_use(path: Path) -> PackageUse:
    if path.suffix.lower() == MLIR:
        return PackageUse((), False)
    package, content = PACKAGES[TVM], b""
    with suppress(Unreadable, OSError):
        content = read_bytes(path) if path.is_file() else b""  # A pipe can be read only once.
        if any(name.encode() in content for name in PACKAGES if name != TVM):
            package = package_of(parse(SourceFile.read(path).text))
    names = [name for name in (package.name, package.built_on) if name and name in PACKAGES]
    return PackageUse(names, TVM.encode() in content)
