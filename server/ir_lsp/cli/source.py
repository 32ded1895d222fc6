"""Reads a file exactly as it is."""

import codecs
import errno
import tokenize
from dataclasses import dataclass
from pathlib import Path

from ir_lsp.cli.files import IPYNB, MARKDOWN, MLIR
from ir_lsp.cli.ipynb import Ipynb
from ir_lsp.cli.rewrite import Rewrite
from ir_parser.queries.documents import without_colours
from ir_parser.queries.syntax import Notebook, Text, excerpt, python_fences

_LARGEST_BYTES = 250 * 10**6


class Unreadable(Exception):
    """A file cannot be read. The message gives the reason, and follows the file's name."""


@dataclass(frozen=True, slots=True)
class SourceFile:
    path: Path
    content: bytes
    encoding: str
    """The file's encoding, which also says whether it has a byte order mark."""
    text: Text
    """The text with its original line ends. For a notebook, it is the joined code cells.

    For Markdown, it is the Python blocks alone. Printed IR has no colour codes.
    """
    ipynb: Ipynb | None = None

    @staticmethod
    def read(path: Path) -> "SourceFile":
        content = read_bytes(path)
        try:
            return _decode(path, content)
        except (SyntaxError, ValueError, LookupError, RecursionError) as error:
            raise Unreadable(f"cannot be decoded: {error}") from None

    def rewrite(self, text: Text) -> Rewrite:
        """Return this file with another text. Raise `UnicodeError` if its encoding cannot hold that."""
        if self.content.decode(self.encoding).encode(self.encoding) != self.content:
            raise UnicodeError(f"{self.encoding} would change its other characters")
        source = (
            self.ipynb.rewritten(text.cells) if self.ipynb and isinstance(text, Notebook) else text.source
        )
        return Rewrite(self.path, self.content, source.encode(self.encoding))


def read_bytes(path: Path) -> bytes:
    try:
        if path.stat().st_size > _LARGEST_BYTES:
            raise OSError(errno.EFBIG, f"it is over the limit of {_LARGEST_BYTES // 10**6} MB")
        return path.read_bytes()
    except OSError as error:
        raise Unreadable(f"cannot be read: {error.strerror}") from None


def _decode(path: Path, content: bytes) -> SourceFile:
    if path.suffix.lower() in (MLIR, IPYNB, *MARKDOWN):
        encoding = "utf-8-sig" if content.startswith(codecs.BOM_UTF8) else "utf-8"
    else:
        # Unlike `readline`, `splitlines` ends a line at a lone CR, as Python does.
        encoding, _ = tokenize.detect_encoding(iter(content.splitlines(keepends=True)).__next__)
    source = content.decode(encoding)
    if path.suffix.lower() in MARKDOWN:
        return SourceFile(path, content, encoding, excerpt(python_fences(Text(source))))
    if path.suffix.lower() != IPYNB:
        return SourceFile(path, content, encoding, without_colours(Text(source)))
    ipynb = Ipynb(source)
    return SourceFile(path, content, encoding, Notebook(cell.text for cell in ipynb.cells), ipynb)
