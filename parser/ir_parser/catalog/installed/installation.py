"""The user's own TVM or TileLang: its catalog, its docstrings, and where its builtins are defined."""

from __future__ import annotations

import json
import re
import tempfile
from collections.abc import Callable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from ir_parser.catalog import model
from ir_parser.catalog.installed.cache import Cache
from ir_parser.catalog.installed.interpreter import ExtractionError, Interpreter, find_interpreter
from ir_parser.catalog.model import TVM, Catalog, Entry
from ir_parser.catalog.releases.profile import LEGACY, TVM_TIRX, nearest
from ir_parser.syntax.text import Position, Range

__all__ = ["ExtractionError", "Installation", "SourceLocation", "load_installation"]

_TIME_LIMIT_SECONDS = 300
_RELEASED = re.compile(r"\d+\.\d+\.\d+(\.post\d+)?")


class SourceLocation(NamedTuple):
    """The name in a `def` or `class` of TVM, or the start of a module."""

    path: Path
    range: Range


class Installation:
    def __init__(self, content: Mapping[str, Any], state: str) -> None:
        self.state = state
        """A digest that changes with the installation's files."""
        self._content = content
        self.version: str = content["version"]
        """The version as the package reports it, such as "0.27.0.post1"."""
        self._documentation: Mapping[str, Mapping[str, Any]] = content["documentation"]

    @cached_property
    def catalog(self) -> Catalog:
        content = self._content
        return model.load(content["embedded"]) if "embedded" in content else _own_catalog(content)

    def is_release(self, tvm_version: str) -> bool:
        """Whether this is the release that a `tvmVersion` other than "auto" names."""
        if tvm_version == LEGACY:
            return self.catalog is model.load(LEGACY)
        return tvm_version in (_release(self.version), self.catalog.version)

    def documentation(self, entry: Entry) -> str | None:
        return self._documentation.get(entry.name, {}).get("text") or None

    def source(self, entry: Entry) -> SourceLocation | None:
        match self._documentation.get(entry.name, {}).get("source"):
            case path, line, start, end:
                return SourceLocation(Path(path), Range(Position(line, start), Position(line, end)))
        return None


def load_installation(
    python: str | None,
    package: str = TVM,
    *,
    progress: Callable[[str], object] = lambda step: None,
    cancelled: Callable[[], bool] = lambda: False,
    seconds: float = _TIME_LIMIT_SECONDS,
) -> Installation | None:
    """Read a package of an interpreter, by default the active environment's. Return None if it lacks it.

    `progress` hears of each slow step, so of none if the cache answers. Raise `ExtractionError` on failure.
    """
    interpreter = Interpreter(find_interpreter(python, package), seconds, cancelled)
    packages = interpreter.ask("locate").get("packages", {})
    if package not in packages:
        return None
    cache = Cache(interpreter.path, packages, package)
    content = cache.read()
    if content is None:
        read = _extract if package in (TVM, TVM_TIRX) else _survey_library
        content = read(interpreter, package, progress)
        cache.write(content)
    return Installation(content, cache.state)


def _extract(interpreter: Interpreter, package: str, progress: Callable[[str], object]) -> dict[str, Any]:
    progress("names and documentation")
    survey = interpreter.ask("survey", package)
    version = survey["version"]
    content = {"version": version, "documentation": survey["documentation"]}
    if "T" not in survey["catalog"]["roots"]:
        raise ExtractionError(f"TVM {version} has neither `tvm.script.tirx` nor `tvm.script.tir`")
    if survey["is_successor"]:
        release = f"tirx-{version}" if package == TVM_TIRX else ""
    elif not survey["has_tirx"] or nearest(version).name == LEGACY:
        # The strict rules describe only the parser of the later releases.
        return {**content, "embedded": LEGACY}
    else:
        release = _release(version) if _RELEASED.fullmatch(version) else ""
    if _is_embedded(release, survey["catalog"]):
        return {**content, "embedded": release}
    progress("behaviour of the builtins")
    catalog = interpreter.ask("extract", "--package", package)
    progress("PTX instructions")
    return {**content, "catalog": catalog, "ptx": interpreter.ask("extract", "--package", package, "--ptx")}


def _survey_library(
    interpreter: Interpreter, package: str, progress: Callable[[str], object]
) -> dict[str, Any]:
    """Read a library. Probing is slow, so an unchanged builtin keeps its embedded behaviour."""
    progress("names and documentation")
    content = interpreter.ask(f"survey-{package}")
    catalog, own = content["catalog"], model.read_library(package)
    entries, embedded, language = catalog["entries"], own["entries"], own.get("covers", f"{package}.language")
    if language not in entries:
        raise ExtractionError(f"{package} {content['version']} has no `{language}`")
    catalog["built_on"] = own.get("built_on")  # The library's rules are written for that release of TVM.
    for name, record in entries.items():
        known = embedded.get(name, {})
        if "result" in known and known["signature"] == record.get("signature"):
            record["result"] = known["result"]
    return content


def _release(version: str) -> str:
    return ".".join(version.split(".")[:2])


def _is_embedded(release: str, names: Mapping[str, Any]) -> bool:
    """Whether this is a built-in release. A fork may keep the version, so signatures must agree too."""
    if release not in model.VERSIONS:
        return False
    own, embedded = Catalog({**names, "version": release}, Path()), model.load(release)
    return _outline(own, names) == _outline(embedded, names)


def _outline(catalog: Catalog, names: Mapping[str, Any]) -> dict[str, object]:
    pending = [entry for root in names["roots"] if (entry := catalog.find(root))]
    pending += [entry for owner in names["fields"] for entry in catalog.fields(owner).values()]
    outline: dict[str, object] = {}
    while pending:
        if (entry := pending.pop()).name not in outline:
            outline[entry.name] = set(entry.members), str(entry.signature), entry.constant, entry.deprecated
            pending += entry.members.values()
    return outline


def _own_catalog(content: Mapping[str, Any]) -> Catalog:
    if "ptx" not in content:
        return Catalog(content["catalog"])
    with tempfile.TemporaryDirectory(prefix="ir-lsp-") as folder:
        ptx_file = Path(folder, "ptx.json")
        ptx_file.write_text(json.dumps(content["ptx"]), encoding="utf-8")
        catalog = Catalog(content["catalog"], ptx_file)
        _ = catalog.ptx  # It would otherwise be read on first use, when the file is gone.
    return catalog
