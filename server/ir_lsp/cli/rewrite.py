"""Gives a file new content without losing anything else of it, or shows the change as a patch."""

import difflib
import errno
import io
import os
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True, slots=True)
class Rewrite:
    path: Path
    old: bytes
    new: bytes

    def write(self) -> None:
        """Write the new content, or raise `OSError` and leave the old.

        A rename is atomic, so it is preferred. But it would cut the file's hard links, and drop its owner,
        access list and extended attributes. A file that has any of these is overwritten in place.
        """
        target = self.path.resolve()
        if not os.access(target, os.W_OK):
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
        descriptor, name = tempfile.mkstemp(prefix=".ir-lsp-", dir=target.parent)
        os.close(descriptor)
        copy = Path(name)
        try:
            # The copy also shows that the disk has room, and survives if we are killed while overwriting.
            _store(copy, self.new)
            shutil.copymode(target, copy)
            if target.read_bytes() not in (self.old, self.new):  # A link to it may have come first.
                raise OSError(errno.EBUSY, "it was changed meanwhile")
            # Python can read access lists and extended attributes only on Linux.
            if hasattr(os, "listxattr") and _metadata(copy) == _metadata(target):
                copy.replace(target)
            else:
                self._overwrite(target, copy)
        finally:
            copy.unlink(missing_ok=True)

    def _overwrite(self, target: Path, copy: Path) -> None:
        try:
            _store(target, self.new)
        except BaseException:
            try:
                _store(target, self.old)
            except OSError as error:
                kept = copy.rename(copy.with_suffix(".saved"))
                raise OSError(error.errno, f"{error.strerror}; its new content is in {kept.name}") from None
            raise

    def diff(self, name: str) -> bytes:
        """Return a patch in the file's own bytes."""
        old, new = (io.BytesIO(side).readlines() for side in (self.old, self.new))
        label = os.fsencode(name)
        lines = difflib.diff_bytes(difflib.unified_diff, old, new, label, label)
        return b"".join(
            line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n" for line in lines
        )


def _store(path: Path, content: bytes) -> None:
    with path.open("r+b") as stream:
        stream.write(content)
        stream.truncate()
        stream.flush()
        os.fsync(stream.fileno())


def _metadata(path: Path) -> object:
    status = path.stat()
    try:
        attributes = {name: os.getxattr(path, name) for name in os.listxattr(path)}
    except OSError as error:
        if error.errno != errno.ENOTSUP:
            raise
        attributes = {}
    return status.st_nlink, status.st_uid, status.st_gid, attributes
