"""What one release of TVM, or of a language built on it, offers to scripts, as `extract` found it."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import Enum, auto
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Literal

from ir_parser.catalog.ptx import PtxTable
from ir_parser.catalog.releases import changes
from ir_parser.catalog.releases.legacy import legacy_data
from ir_parser.catalog.releases.main_branch import main_branch_data
from ir_parser.catalog.releases.profile import (
    LEGACY,
    MAIN,
    NEWEST_TIRX,
    PROFILES,
    TVM_TIRX,
    Profile,
    nearest,
)
from ir_parser.catalog.releases.profile import SUCCESSORS as SUCCESSORS
from ir_parser.catalog.releases.profile import TVM as TVM

_FIRST, *_, NEWEST = (name for name in PROFILES if name != LEGACY)
VERSIONS: tuple[str, ...] = (*(f"0.{minor}" for minor in range(11, 25)), *PROFILES, *SUCCESSORS)
"""The versions that `load` accepts, oldest first. The numbers before `legacy` are aliases of it."""

_DATA = Path(__file__).parent / "data"


class ParameterKind(Enum):
    POSITIONAL_ONLY = auto()
    POSITIONAL_OR_KEYWORD = auto()
    VAR_POSITIONAL = auto()
    KEYWORD_ONLY = auto()
    VAR_KEYWORD = auto()


_STARS = {ParameterKind.VAR_POSITIONAL: "*", ParameterKind.VAR_KEYWORD: "**"}


@dataclass(frozen=True)
class Parameter:
    name: str
    kind: ParameterKind
    default: str | None = None
    """Python source of the default, "..." when it has no literal form, None when there is none."""
    rejects: frozenset[str] = frozenset()
    """Kinds of argument that always made TVM raise: "buffer", "region", "str", "pointer", "none",
    "sequence", "float-expression", "int-expression", "number"."""

    def __str__(self) -> str:
        name = _STARS.get(self.kind, "") + self.name
        return name if self.default is None else f"{name}={self.default}"


@dataclass(frozen=True)
class Signature:
    parameters: tuple[Parameter, ...]

    def __str__(self) -> str:
        kinds = [parameter.kind for parameter in self.parameters]
        parts = [str(parameter) for parameter in self.parameters]
        if ParameterKind.KEYWORD_ONLY in kinds and ParameterKind.VAR_POSITIONAL not in kinds:
            parts.insert(kinds.index(ParameterKind.KEYWORD_ONLY), "*")
        if ParameterKind.POSITIONAL_ONLY in kinds:
            parts.insert(kinds.count(ParameterKind.POSITIONAL_ONLY), "/")
        return f"({', '.join(parts)})"


@dataclass(frozen=True)
class Result:
    """What a call yields.

    - fixed: an expression of type `dtype`, which may be "void"
    - pointer: a pointer
    - like: typed like the argument for `parameter`, if that is a number or a primitive expression
    - named: of the dtype that the string for `parameter` names; "handle" names a pointer, and "" void
    - expression: some primitive expression
    - statement: None, after emitting a statement
    """

    kind: Literal["fixed", "pointer", "like", "named", "expression", "statement"]
    dtype: str | None = None
    parameter: str | None = None
    op: str | None = None
    """The operator, such as "tirx.exp", when the result is always a call to it."""


class Entry:
    """One Python object of the catalog's package. All its aliases give the same instance."""

    def __init__(self, name: str, record: Mapping[str, Any], entries: _Entries) -> None:
        self._record = record
        self.name = name
        self.catalog = entries.catalog
        self.members: Mapping[str, Entry] = _Members(record.get("members", {}), entries)
        self.closed: bool = record.get("closed", False)
        """Whether every public attribute that is not in `members` raises AttributeError."""
        self.callable: bool = record.get("callable", "signature" in record)
        self.is_module: bool = "exports" in record
        self.exports: tuple[str, ...] = tuple(record.get("exports", ()))
        """What `from module import *` binds."""
        self.constant: int | float | str | bool | None = record.get("constant")
        self.dtype: str | None = record.get("dtype")
        """The dtype that a constructor such as `T.float32` stands for."""
        self.dtype_keyword: Literal["ignored", "first"] | None = record.get("dtype_keyword")
        """Whether `dtype=` is dropped, or made the first positional argument, before `signature` applies."""
        self.deprecated: str | None = record.get("deprecated")
        """The name of the replacement, if the object is deprecated."""
        self.result = Result(**record["result"]) if "result" in record else None

    @cached_property
    def signature(self) -> Signature | None:
        """The parameters, or None if the object is not callable or its parameters are unknown."""
        if "signature" not in self._record:
            return None
        return read_signature(self._record["signature"], self._record.get("rejects", {}))

    def takes(self, keyword: str) -> bool:
        """Whether it has a parameter of this name."""
        return bool(self.signature and any(item.name == keyword for item in self.signature.parameters))

    @cached_property
    def newest_names(self) -> Mapping[str, str]:
        """For each parameter that a later release renamed, the name by which rules know it."""
        parameters = self.signature.parameters if self.signature else ()
        found = ((item.name, changes.keyword_change(self.name, item.name)) for item in parameters)
        return {old: change.new for old, change in found if change and change.new}

    def __repr__(self) -> str:
        return f"<Entry {self.name}>"


class Catalog:
    def __init__(self, data: Mapping[str, Any], ptx_file: Path = _DATA) -> None:
        self._ptx_file = ptx_file
        self.package: str = data.get("package", TVM)
        self.is_library = self.package not in (TVM, TVM_TIRX)
        """Whether the package is built on TVM, and so has no part in the history of TVM's releases."""
        self.version: str = _successor(data) or data["version"]
        self.profile: Profile = Profile(self.version) if self.is_library else nearest(self.version)
        self.covers: str = data.get("covers", self.package)
        """The module that is described. Any other part of the package is ordinary code of the workspace."""
        self.built_on: str | None = data.get("built_on")
        """The version of TVM whose objects some members stand for."""
        self._entries = _Entries(data["entries"], self)
        self._roots = _Members(data["roots"], self._entries)
        self._fields = {name: _Members(members, self._entries) for name, members in data["fields"].items()}

    @cached_property
    def ptx(self) -> PtxTable:
        """The table of PTX instructions, in a release whose `T.ptx` is a chain of modifiers."""
        return PtxTable(json.loads(self._ptx_file.read_bytes()))

    def find(self, name: str) -> Entry | None:
        """Follow attributes from a root, such as `T` or `tvm`. A newer name finds its older spelling."""
        return next(iter(self.spellings(name)), None)

    def spellings(self, name: str) -> list[Entry]:
        """Return the entries that mean what `name` does in the newest release."""
        paths: tuple[str, ...] = (name, changes.OLDER_NAMES[name]) if name in changes.OLDER_NAMES else (name,)
        if "Ts" in self._roots and name.startswith("T.") and not self._follow(name):
            paths = (f"Ts{name[1:]}",)
        found = [entry for path in paths if (entry := self._follow(path))]
        return found[:1] if self.profile.exact else found

    def _follow(self, name: str) -> Entry | None:
        root, *attributes = name.split(".")
        entry = self._roots.get(root)
        for attribute in attributes:
            entry = entry.members.get(attribute) if entry else None
        return entry

    def module(self, dotted: str) -> Entry | None:
        """The module at an import path, if the catalog covers it."""
        entry = self.find(dotted) if dotted.partition(".")[0] in (self.package, TVM_TIRX) else None
        return entry if entry and entry.is_module else None

    @property
    def kinds(self) -> list[str]:
        """The run-time values that have `fields`."""
        return [*self._fields]

    def fields(self, type_name: str) -> Mapping[str, Entry]:
        """The public attributes and methods of a run-time value, such as a "Var"."""
        return self._fields.get(type_name, {})


def _successor(data: Mapping[str, Any]) -> str | None:
    """Return the release by whose profile a catalog is read, if it is of the language that follows 0.27."""
    if "Ts" in data["roots"]:
        return MAIN
    if data.get("package") != TVM_TIRX:
        return None
    return name if (name := f"tirx-{data['version']}") in SUCCESSORS else NEWEST_TIRX


def load(version: str) -> Catalog:
    """The catalog of one of `VERSIONS`."""
    if version not in VERSIONS:
        raise ValueError(f"no catalog for TVM {version}; there is one for {', '.join(VERSIONS)}")
    return _embedded(nearest(version).name)


@cache
def load_library(package: str) -> Catalog:
    """The embedded catalog of a language that is built on TVM."""
    return Catalog(read_library(package))


def read_library(package: str) -> dict[str, Any]:
    (file,) = _DATA.glob(f"{package}-*.json")
    data: dict[str, Any] = json.loads(file.read_bytes())
    return data


@cache
def _embedded(name: str) -> Catalog:
    if name == MAIN:
        return Catalog(main_branch_data(_read(NEWEST), _read(NEWEST_TIRX)))
    data = legacy_data(_read(_FIRST)) if name == LEGACY else _read(name)
    return Catalog(data, _DATA / f"ptx-{name}.json")


def _read(release: str) -> dict[str, Any]:
    data: dict[str, Any] = json.loads((_DATA / f"tvm-{release}.json").read_bytes())
    if "base" in data:
        base = _read(data["base"])["entries"]
        patched = {name: base.get(name, {}) | patch for name, patch in data["entries"].items()}
        data["entries"] = base | {
            name: {key: value for key, value in record.items() if value is not None}
            for name, record in patched.items()
        }
    return data


class _Entries(dict[str, Entry]):
    """Entries by canonical name, each built on first use."""

    def __init__(self, records: Mapping[str, Mapping[str, Any]], catalog: Catalog) -> None:
        self._records = records
        self.catalog = catalog

    def __missing__(self, name: str) -> Entry:
        base = self.catalog.built_on
        if base and name not in self._records:
            return self.setdefault(name, load(base).find(name) or Entry(name, {}, self))
        # setdefault keeps one instance even when two threads get here together.
        return self.setdefault(name, Entry(name, self._records[name], self))


class _Members(Mapping[str, Entry]):
    def __init__(self, targets: Mapping[str, str], entries: _Entries) -> None:
        self._targets = targets
        self._entries = entries

    def __getitem__(self, name: str) -> Entry:
        return self._entries[self._targets[name]]

    def __iter__(self) -> Iterator[str]:
        return iter(self._targets)

    def __len__(self) -> int:
        return len(self._targets)


def read_signature(parts: list[str], rejects: Mapping[str, list[str]]) -> Signature:
    """Read a parameter list spelt as in a `def`, already split at its commas."""
    parameters = []
    plain = ParameterKind.POSITIONAL_ONLY if "/" in parts else ParameterKind.POSITIONAL_OR_KEYWORD
    for part in parts:
        head, _, default = part.partition("=")
        kind = plain
        if head == "/":
            plain = ParameterKind.POSITIONAL_OR_KEYWORD
        elif head.startswith("**"):
            kind = ParameterKind.VAR_KEYWORD
        elif head.startswith("*"):
            kind, plain = ParameterKind.VAR_POSITIONAL, ParameterKind.KEYWORD_ONLY
        if name := head.lstrip("*/"):
            parameters.append(Parameter(name, kind, default or None, frozenset(rejects.get(name, ()))))
    return Signature(tuple(parameters))
