"""One file of values by key, of bounded size. If it is damaged, locked or read-only, that costs only time."""

import json
import time
import zlib
from collections.abc import Iterable, Mapping
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

try:
    import sqlite3
except ImportError:  # Python can be built without it.
    _HAS_SQLITE = False
else:
    _HAS_SQLITE = True

MOST_BYTES = 50_000_000
_LOCK_SECONDS = 2
_RENEWED_AFTER_SECONDS = 3600
"""A value's time of use is only this exact, so that a run that finds everything seldom writes."""

_PREPARE = """
PRAGMA auto_vacuum = FULL;
PRAGMA synchronous = OFF;
CREATE TABLE IF NOT EXISTS entries (key TEXT PRIMARY KEY, used REAL NOT NULL, value BLOB NOT NULL);
"""
_DROP_OLDEST = """
DELETE FROM entries WHERE key IN (
    SELECT key FROM (SELECT key, sum(length(value)) OVER (ORDER BY used DESC, key) AS total FROM entries)
    WHERE total > ?
)
"""


class Store:
    def __init__(self, path: Path) -> None:
        self._path = path
        # Without a home folder, the path would start with a folder named `~`.
        self._is_usable = _HAS_SQLITE and path.is_absolute()
        self._to_renew: list[str] = []
        self._is_damaged = False

    def read(self, keys: Iterable[str]) -> dict[str, Any]:
        """Return the values that are there and intact."""
        found: dict[str, Any] = {}
        if not self._is_usable:
            return found
        try:
            with closing(self._connect()) as database:
                for key in keys:
                    row = database.execute("SELECT used, value FROM entries WHERE key = ?", [key]).fetchone()
                    # zlib's checksum finds a damaged value.
                    with suppress(TypeError, ValueError, zlib.error):
                        used, value = row
                        found[key] = json.loads(zlib.decompress(value))
                        if time.time() - used > _RENEWED_AFTER_SECONDS:
                            self._to_renew.append(key)
        except (sqlite3.Error, ValueError) as error:
            self._is_damaged = _shows_damage(error)
        return found

    def write(self, values: Mapping[str, object]) -> None:
        """Add or replace values in one transaction, and drop the least recently used to make room."""
        if not (self._is_usable and (values or self._to_renew)):
            return
        now = time.time()
        rows = [(key, now, zlib.compress(json.dumps(value).encode(), 1)) for key, value in values.items()]
        try:
            if self._is_damaged:
                self._path.unlink(missing_ok=True)
            self._path.parent.mkdir(parents=True, exist_ok=True)
            self._path.touch(mode=0o600)  # It quotes the user's code.
            with closing(self._connect()) as database, database:
                database.executescript(_PREPARE)
                database.executemany("REPLACE INTO entries VALUES (?, ?, ?)", rows)
                renewed = ((now, key) for key in self._to_renew)
                database.executemany("UPDATE entries SET used = ? WHERE key = ?", renewed)
                if self._path.stat().st_size + sum(len(row[2]) for row in rows) > MOST_BYTES:
                    database.execute(_DROP_OLDEST, [MOST_BYTES * 3 // 4])
        except (OSError, sqlite3.Error, ValueError) as error:
            if _shows_damage(error):
                with suppress(OSError):
                    self._path.unlink()
        self._to_renew, self._is_damaged = [], False

    def _connect(self) -> "sqlite3.Connection":
        return sqlite3.connect(f"{self._path.as_uri()}?mode=rw", timeout=_LOCK_SECONDS, uri=True)


def _shows_damage(error: Exception) -> bool:
    """Whether the file itself is wrong, and not just absent, locked, read-only or on a full disk."""
    passing = (
        "SQLITE_BUSY",
        "SQLITE_LOCKED",
        "SQLITE_CANTOPEN",
        "SQLITE_READONLY",
        "SQLITE_FULL",
        "SQLITE_IOERR",
    )
    is_new = "no such table" in str(error)
    return not (
        isinstance(error, OSError) or is_new or getattr(error, "sqlite_errorname", "").startswith(passing)
    )
