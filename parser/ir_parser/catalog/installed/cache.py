"""Keeps what was read from an installation until the installation, or ir-lsp, changes."""

from __future__ import annotations

import contextlib
import gzip
import hashlib
import json
import os
import tempfile
import zlib
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

_SUFFIXES = (".py", ".json", ".so", ".dylib", ".dll", ".pyd")
# Where a checkout builds its libraries, from the checkout's root.
_BUILD_FOLDERS = ("build", "build/lib", "build/Release", "lib")


def cache_folder() -> Path:
    import platformdirs

    folder = Path(os.environ.get("IR_LSP_CACHE_DIR", ""))
    return folder if folder.is_absolute() else platformdirs.user_cache_path("ir-lsp", appauthor=False)


def state_of_files(roots: Iterable[Path], others: Iterable[str] = ()) -> str:
    """Return a digest that changes with any source file or library under the roots."""
    return _digest(map(_stamp, sorted([*(file for root in roots for file in _files(root)), *others])))


def state_of_library() -> str:
    """Return the state of all of `ir_parser`."""
    return state_of_files([Path(__file__).parents[2]])


class Cache:
    """Stores one file for each installation. gzip's checksum detects a damaged file."""

    def __init__(self, interpreter: Path, packages: Mapping[str, str], name: str) -> None:
        self._path = cache_folder() / f"{name}-{_digest([interpreter, packages[name]])}.json.gz"
        roots = [
            Path(__file__).parent.parent,
            *(Path(packages[key]) for key in (name, "tvm_tirx", "tvm_ffi") if key in packages),
        ]
        # Taken before the extraction, so that an edit during it leaves the entry stale.
        self.state = state_of_files(roots, _libraries(Path(packages[name])))

    def read(self) -> dict[str, Any] | None:
        with contextlib.suppress(OSError, EOFError, ValueError, zlib.error):
            match json.loads(gzip.decompress(self._path.read_bytes())):
                case {"state": self.state, "content": dict(content)}:
                    return content
        return None

    def write(self, content: Mapping[str, Any]) -> None:
        """Replace the entry in one step. A cache that cannot be written only costs time."""
        data = gzip.compress(json.dumps({"state": self.state, "content": content}).encode(), compresslevel=1)
        with contextlib.suppress(OSError):
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=self._path.parent) as folder:
                draft = Path(folder, self._path.name)
                draft.write_bytes(data)
                draft.replace(self._path)


def _files(root: Path) -> Iterator[str]:
    for folder, inner, names in os.walk(root):
        inner[:] = (name for name in inner if name != "__pycache__")
        yield from (f"{folder}{os.sep}{name}" for name in names if name.endswith(_SUFFIXES))


def _libraries(package: Path) -> Iterator[str]:
    folders = [package.parent.parent / name for name in _BUILD_FOLDERS]
    folders += map(Path, filter(None, os.environ.get("TVM_LIBRARY_PATH", "").split(os.pathsep)))
    for folder in folders:
        with contextlib.suppress(OSError):
            yield from (str(path) for path in folder.glob("*tvm*") if path.suffix in _SUFFIXES)


def _stamp(file: str) -> tuple[str, int, int] | None:
    try:
        status = os.stat(file)  # noqa: PTH116 (a Path for each file is slow)
    except OSError:
        return None
    return file, status.st_mtime_ns, status.st_size


def _digest(parts: Iterable[object]) -> str:
    return hashlib.sha256(ascii(list(parts)).encode()).hexdigest()[:24]
