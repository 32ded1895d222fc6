"""Finds and reads the workspace files that a document imports."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from importlib.util import decode_source
from pathlib import Path
from stat import S_ISREG

from ir_parser.files.folders import Folders
from ir_parser.files.words import ImportedWords, file_stamp
from ir_parser.script.frames import Globals
from ir_parser.script.run import IMPORT_BYTES, File
from ir_parser.script.values import Imported
from ir_parser.syntax.text import Text
from ir_parser.syntax.tree import Tree, parse
from ir_parser.workspace.embedding.surroundings import lines_to_parse

_SOURCE_FOLDERS = ("", "src", "python")

_NAMESPACE_PACKAGE = parse(Text(""))
_UNREAD = parse(Text(""))


class Sources:
    """The parsed files of a workspace, each read again only when it changes."""

    def __init__(self) -> None:
        self._overlays: dict[Path, Text] = {}
        self._overlaid_targets: dict[Path, str] = {}
        self._overlaid_names: defaultdict[str, set[str]] = defaultdict(set)
        self._files: dict[Path, tuple[object, File]] = {}
        self._words = ImportedWords()
        self.snapshot: Folders | None = None
        """If it is set, every analysis sees the folders in this one state."""

    def overlay(self, path: Path, text: Text | None) -> None:
        """Show `text` in place of a file, under each of its names. None shows the file again."""
        if text is None:
            self._overlays.pop(path, None)
            self._overlaid_targets.pop(path, None)
            self._overlaid_names[str(path.parent)].discard(path.name)
        else:
            self._overlays[path], self._overlaid_targets[path] = text, os.path.realpath(path)
            self._overlaid_names[str(path.parent)].add(path.name)

    def overlay_only(self, texts: Mapping[Path, Text]) -> None:
        """Replace all the overlays."""
        for path in {*self._overlays, *texts}:
            self.overlay(path, texts.get(path))

    def unsaved(self, path: Path) -> Text | None:
        """Return the editor's text of a file, which may be open under this name or through a link."""
        if path in self._overlays or not self._overlays:
            return self._overlays.get(path)
        target = os.path.realpath(path)
        return next(
            (self._overlays[name] for name, to in self._overlaid_targets.items() if to == target), None
        )

    def distrust_stamps(self) -> None:
        """Compare each file's content at its next use, since a change on disk was reported."""
        self._files = {path: (None, file) for path, (_, file) in self._files.items()}

    def folders(self, roots: Sequence[Path]) -> Folders:
        """Return the folders as one run is to see them, with the unsaved documents."""
        return self.snapshot or Folders(roots, self._words, self._overlaid_names)

    def read(self, path: Path) -> File | None:
        try:
            stamp: object = self.unsaved(path)
            if stamp is None:
                status = path.stat()
                stamp = file_stamp(status)
                if not S_ISREG(status.st_mode):
                    return None
                if status.st_size > IMPORT_BYTES:
                    return File(Globals(None), _UNREAD, is_too_large=True)
            earlier_stamp, earlier = self._files.get(path, (None, None))
            if earlier and earlier_stamp == stamp:
                return earlier
            text = stamp if isinstance(stamp, Text) else Text(decode_source(path.read_bytes()))
        except (OSError, SyntaxError, ValueError):
            return None
        if earlier and earlier.tree.text.source == text.source:
            file = earlier
        else:
            file = File(
                earlier.globals if earlier else Globals(path),
                parse(text, earlier and earlier.tree, lines_to_parse(text)),
            )
        self._files[path] = stamp, file
        return file


def _tree(file: File | None) -> Tree | None:
    return file.tree if file else None


class ImportResolver:
    """Resolves imports for one run, which sees each file in one state."""

    def __init__(self, sources: Sources, roots: Sequence[Path]) -> None:
        self._sources = sources
        self._folders = sources.folders(roots)
        self._document = ""
        """The file whose neighbours are searched. It is the first that is asked about."""
        self._roots = [root / folder for root in roots for folder in _SOURCE_FOLDERS]
        self._found: dict[Imported, File | None] = {}
        self._read: dict[Path, File | None] = {}

    def find(self, module: Imported) -> File | None:
        if module not in self._found:
            self._found[module] = self._locate(module)
        return self._found[module]

    def finds_as(self, earlier: ImportResolver) -> bool:
        """Whether every import that an earlier search resolved leads to the same file, unchanged."""
        imports = (_tree(self.find(module)) is _tree(file) for module, file in earlier._found.items())
        others = (_tree(self._file(path)) is _tree(file) for path, file in earlier._read.items() if file)
        return all(imports) and all(others)

    def mentioning(self, word: str, near: Path) -> Iterator[File]:
        self._document = self._document or str(near)
        return self._files(self._folders.importers(self._document, str(near), word))

    def tests_of(self, module: Path) -> Iterator[File]:
        self._document = self._document or str(module)
        return self._files(self._folders.tests(self._document, str(module)))

    def _files(self, paths: Sequence[str]) -> Iterator[File]:
        return filter(None, map(self._file, map(Path, paths)))

    def _file(self, path: Path) -> File | None:
        if path not in self._read:
            self._folders.will_read(path)
            self._read[path] = self._sources.read(path)
        return self._read[path]

    def _locate(self, module: Imported) -> File | None:
        parts = module.module.split(".") if module.module else []
        folders = []
        for base in self._bases(module):
            if parts and not self._folders.has(str(base), parts[0], f"{parts[0]}.py"):
                continue
            folder = base.joinpath(*parts)
            for path in (folder / "__init__.py", *([folder.with_name(f"{folder.name}.py")] if parts else [])):
                if file := self._file(path):
                    return file
            folders.append(str(folder))
        return (
            File(Globals(None), _NAMESPACE_PACKAGE) if any(map(self._folders.has_entries, folders)) else None
        )

    def _bases(self, module: Imported) -> Iterator[Path]:
        importer = module.importer.path
        if module.level:
            yield from importer.parents[module.level - 1 : module.level] if importer else ()
            return
        if importer:
            # A script's own folder, or the folder that holds its outermost package.
            yield next(
                (folder for folder in importer.parents if not self._folders.has(str(folder), "__init__.py")),
                importer.parent,
            )
        yield from self._roots
        yield from [importer.parent] if importer else ()
