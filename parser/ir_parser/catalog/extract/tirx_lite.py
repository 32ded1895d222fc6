"""The walk over TIRx-lite. A name that it passes on to TVM is recorded as the path of TVM's object."""

from __future__ import annotations

import enum
import importlib.metadata
import inspect
from typing import Any

from .fields import union_of_fields
from .introspection import lookup
from .names import NamespaceWalk, read_attributes

PACKAGE = "tirx_kernels"
_LANGUAGE = f"{PACKAGE}.tirx_lite"
_CLASSES = {
    "smem": ("SmemPool", "KTile", "KTileView", "KDesc"),
    "specialize": ("Specialize", "Role", "WarpGroup", "RegisterScope"),
    "ring": ("RingState",),
}
_TVM_LIBRARIES = tuple(f"tvm.backend.cuda.lang{module}" for module in ("", ".tile_scheduler", ".clc"))
"""TIRx-lite adapts the classes of these modules to tracing, and keeps their names and their meaning."""


class TirxLiteWalk(NamespaceWalk):
    roots = (PACKAGE,)

    def run(self) -> dict[str, Any]:
        data = super().run()
        language, tirx, entries = lookup(_LANGUAGE), lookup("tvm.script.tirx"), data["entries"]
        members = entries[_LANGUAGE]["members"]
        members |= {name: path for name, value in vars(language).items() if (path := _in_tvm(name, value))}
        members |= _forwarded(language, tirx, "T", members) | {"cuda": f"{_LANGUAGE}.cuda"}
        entries[_LANGUAGE] |= {
            "members": dict(sorted(members.items())),
            "exports": sorted(language.__all__),
            "closed": True,
        }
        cuda = _forwarded(language.cuda, tirx.cuda, "T.cuda", {})
        entries[f"{_LANGUAGE}.cuda"] = {"members": cuda, "closed": True}
        return {
            "package": PACKAGE,
            "version": importlib.metadata.version(PACKAGE),
            "built_on": ".".join(lookup("tvm").__version__.split(".")[:2]),
            "covers": _LANGUAGE,
            **data,
        }

    def modules(self) -> dict[str, Any]:
        return {path: lookup(path) for path in (PACKAGE, _LANGUAGE, f"{_LANGUAGE}.idioms")}

    def members(self, name: str, module: Any) -> dict[str, Any]:
        if name == PACKAGE:
            return read_attributes(module, ["tirx_lite"])
        if name != _LANGUAGE:
            return read_attributes(module, module.__all__)
        # A module that is only imported here is a valid name, and is not described.
        return {
            key: None if inspect.ismodule(value) and key != "idioms" else value
            for key, value in vars(module).items()
            if not (key.startswith("_") or key == "cuda" or _in_tvm(key, value))
        }

    def fields(self) -> dict[str, dict[str, dict[str, Any]]]:
        return {
            name: union_of_fields([getattr(importlib.import_module(f"{_LANGUAGE}.{module}"), name)])
            for module, names in _CLASSES.items()
            for name in names
        }

    def describe(self, name: str, value: Any) -> dict[str, Any]:
        record = super().describe(name, value)
        record.pop("closed", None)
        return record


def _in_tvm(name: str, value: Any) -> str | None:
    """Return the path of the object of TVM's that one of the module's own names stands for."""
    if name == "ptx":
        return "T.ptx"
    if isinstance(value, enum.Enum):
        return f"{type(value).__module__}.{type(value).__name__}.{value.name}"
    if isinstance(value, enum.EnumMeta):
        return f"{value.__module__}.{value.__name__}"
    paths = (f"{module}.{name}" for module in _TVM_LIBRARIES if callable(value) and name[0] != "_")
    return next(filter(lookup, paths), None)


def _forwarded(namespace: Any, source: Any, path: str, own: dict[str, str]) -> dict[str, str]:
    """Return the members of one of TVM's namespaces that TIRx-lite does not withhold."""
    names = {*dir(source), *getattr(source, "__all__", ())} - own.keys()
    is_listed = (name for name in sorted(names) if not name.endswith("__") and (name[0] != "_" or not own))
    return {name: f"{path}.{name}" for name in is_listed if hasattr(namespace, name)}
