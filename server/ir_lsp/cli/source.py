"""Read a Python file exactly as it is, and replace it safely."""

import difflib
import errno
import io
import os
import shutil
import tempfile
import tokenize
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ir_parser.syntax.text import Text


@dataclass(frozen=True, slots=True)
class Source:
    path: Path
    content: bytes
    encoding: str
    """It stands for the byte order mark too."""
    text: Text
    """With its own line ends."""

    @staticmethod
    def read(path: Path) -> "Source":
        content = path.read_bytes()
        encoding, _ = tokenize.detect_encoding(io.BytesIO(content).readline)
        return Source(path, content, encoding, Text(content.decode(encoding)))

    def replace(self, text: Text) -> None:
        """Write a new text, so that a reader sees all of the old one or all of the new."""
        content = text.source.encode(self.encoding)
        target = self.path.resolve()
        if not os.access(target, os.W_OK):
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
        descriptor, name = tempfile.mkstemp(prefix=".ir-lsp-", dir=target.parent)
        temporary = Path(name)
        try:
            with os.fdopen(descriptor, "wb") as stream:
                stream.write(content)
                stream.flush()
                os.fsync(descriptor)
            status = target.stat()
            if hasattr(os, "chown"):
                with suppress(OSError):  # Only some users may give a file away.
                    os.chown(temporary, status.st_uid, status.st_gid)
            shutil.copymode(target, temporary)
            if target.read_bytes() != self.content:
                raise OSError(errno.EBUSY, "it was changed meanwhile")
            temporary.replace(target)
        finally:
            temporary.unlink(missing_ok=True)

    def diff(self, text: Text, name: str) -> bytes:
        """Return a patch in the file's own bytes."""
        old, new = (
            io.BytesIO(side).readlines() for side in (self.content, text.source.encode(self.encoding))
        )
        label = os.fsencode(name)
        lines = difflib.diff_bytes(difflib.unified_diff, old, new, label, label)
        return b"".join(
            line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n" for line in lines
        )
