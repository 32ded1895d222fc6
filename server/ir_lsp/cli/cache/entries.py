"""Decides which earlier results still hold."""

from __future__ import annotations

import hashlib
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import ir_lsp
from ir_lsp.cli.cache.encoding import decode_result, encode_result
from ir_lsp.cli.cache.store import Store
from ir_lsp.cli.results import FileResult, Job
from ir_parser.queries.files import Snapshot
from ir_parser.queries.installations import cache_folder, state_of_files, state_of_library

InstallationStates = Mapping[str, str]
"""A digest of the files of each package that was read from the user's interpreter."""


class SavedResult(NamedTuple):
    """An earlier result for the same settings, and for the same content of the file and all that it read."""

    result: FileResult
    installations: Mapping[str, str | None]
    """The state of each package that the analysis asked for, or None if it was not installed."""

    def holds_for(self, states: InstallationStates) -> bool:
        return all(states.get(package) == state for package, state in self.installations.items())


class ResultCache:
    def __init__(self, roots: Sequence[Path]) -> None:
        self._roots = roots
        self._store = Store(cache_folder() / "check.sqlite")
        # The state of our files, unlike our version, also tells two commits apart.
        own = ir_lsp.__version__, state_of_files([Path(ir_lsp.__file__).parent]), state_of_library()
        self._shared = sys.version, own, roots

    def load(self, jobs: Sequence[Job]) -> dict[Path, SavedResult]:
        paths = {self._key(job): job.path for job in jobs if not job.migrates}
        snapshot, saved = Snapshot(self._roots), {}
        for key, entry in self._store.read(paths).items():
            with suppress(AttributeError, LookupError, TypeError, ValueError):
                if entry["key"] == key and snapshot.agrees_with(entry["inputs"]):
                    result = decode_result(entry["result"])
                    saved[paths[key]] = SavedResult(result, dict(entry["installations"]))
        return saved

    def save(self, checked: Sequence[tuple[Job, FileResult]], states: InstallationStates) -> None:
        """Keep the results that a second run would repeat. A failure may not come again."""
        entries = {}
        for job, result in checked:
            if result.inputs is not None and not (job.migrates or result.problems):
                key = self._key(job)
                entries[key] = {
                    "key": key,
                    "inputs": result.inputs,
                    "installations": {package: states.get(package) for package in result.installations},
                    "result": encode_result(result),
                }
        self._store.write(entries)

    def _key(self, job: Job) -> str:
        # These settings do not reach the analysis. Any other, also one that is added later, is in the key.
        settings = replace(job.settings, exclude=None, exclude_base=None, inlay_hints=frozenset())
        parts = self._shared, job._replace(settings=settings)
        return hashlib.blake2b(ascii(parts).encode(), digest_size=16).hexdigest()
