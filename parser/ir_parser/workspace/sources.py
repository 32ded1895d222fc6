"""Finds and reads the workspace files that a document imports."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from importlib.util import decode_source
from pathlib import Path
from stat import S_ISREG

from ir_parser.script.frames import Globals
from ir_parser.script.run import IMPORT_BYTES, File
from ir_parser.script.values import Imported
from ir_parser.syntax.pauses import pause
from ir_parser.syntax.text import Text
from ir_parser.syntax.tree import Tree, parse
from ir_parser.workspace import neighbours
from ir_parser.workspace.embedding.surroundings import lines_to_parse

_SOURCE_FOLDERS = ("", "src", "python")

_MOST_IMPORTERS = 12
_NAMESPACE_PACKAGE = parse(Text(""))
_UNREAD = parse(Text(""))


def file_stamp(status: os.stat_result) -> object:
    """Return a value that changes with a file. A copy can keep the size and the time, but not the rest."""
    return status.st_mtime_ns, status.st_size, status.st_ctime_ns, status.st_ino


class Sources:
    """The parsed files of a workspace, each read again only when it changes."""

    def __init__(self) -> None:
        self._overlays: dict[Path, Text] = {}
        self._overlaid_targets: dict[Path, str] = {}
        self._files: dict[Path, tuple[object, File]] = {}
        self._words: dict[Path, tuple[object, frozenset[bytes]]] = {}

    def overlay(self, path: Path, text: Text | None) -> None:
        """Show `text` in place of a file, under each of its names. None shows the file again."""
        if text is None:
            self._overlays.pop(path, None)
            self._overlaid_targets.pop(path, None)
        else:
            self._overlays[path], self._overlaid_targets[path] = text, os.path.realpath(path)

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

    def listing(self, folder: Path) -> frozenset[str]:
        """Return the names in a folder, those of unsaved documents included."""
        names = {path.name for path in self._overlays if path.parent == folder}
        with suppress(OSError, ValueError):
            names.update(os.listdir(folder))  # noqa: PTH208 (a Path for each name is slow)
        return frozenset(names)

    def imported_words(self, path: Path) -> frozenset[bytes]:
        """Return the words that a saved file may import. This is far cheaper than parsing it."""
        with suppress(OSError):
            stamp = file_stamp(path.stat())
            if self._words.get(path, (None,))[0] != stamp:
                pause()
                self._words[path] = stamp, neighbours.imported_words(path)
            return self._words[path][1]
        return frozenset()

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
        self._folders = roots
        self._neighbours: dict[Path, frozenset[bytes]] | None = None
        self._roots = [root / folder for root in roots for folder in _SOURCE_FOLDERS]
        self._found: dict[Imported, File | None] = {}
        self._read: dict[Path, File | None] = {}
        self._listings: dict[Path, frozenset[str]] = {}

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
        packages = (folder.name for folder in near.parents[:3] if "__init__.py" in self._listing(folder))
        wanted, modules = os.fsencode(word), set(map(os.fsencode, (near.stem, *packages)))
        around = self._around(near).items()
        paths = [path for path, words in around if wanted in words and modules & words and path != near]
        return filter(None, map(self._file, paths[:_MOST_IMPORTERS]))

    def tests_of(self, module: Path) -> Iterator[File]:
        return filter(None, map(self._file, neighbours.named_after(module, [*self._around(module)])))

    def _around(self, document: Path) -> dict[Path, frozenset[bytes]]:
        """Return the words of the files around the first path that is asked about, which is the document."""
        if self._neighbours is None:
            paths = neighbours.python_files(document, self._folders)
            self._neighbours = {path: self._sources.imported_words(path) for path in paths}
        return self._neighbours

    def _file(self, path: Path) -> File | None:
        if path not in self._read:
            self._read[path] = self._sources.read(path)
        return self._read[path]

    def _locate(self, module: Imported) -> File | None:
        parts = module.module.split(".") if module.module else []
        folders = []
        for base in self._bases(module):
            if parts and not self._listing(base) & {parts[0], f"{parts[0]}.py"}:
                continue
            folder = base.joinpath(*parts)
            for path in (folder / "__init__.py", *([folder.with_name(f"{folder.name}.py")] if parts else [])):
                if file := self._file(path):
                    return file
            folders.append(folder)
        return File(Globals(None), _NAMESPACE_PACKAGE) if any(map(self._listing, folders)) else None

    def _bases(self, module: Imported) -> Iterator[Path]:
        importer = module.importer.path
        if module.level:
            yield from importer.parents[module.level - 1 : module.level] if importer else ()
            return
        if importer:
            # A script's own folder, or the folder that holds its outermost package.
            yield next(
                (folder for folder in importer.parents if "__init__.py" not in self._listing(folder)),
                importer.parent,
            )
        yield from self._roots
        yield from [importer.parent] if importer else ()

    def _listing(self, folder: Path) -> frozenset[str]:
        if folder not in self._listings:
            self._listings[folder] = self._sources.listing(folder)
        return self._listings[folder]
