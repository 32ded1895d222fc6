"""The walk over TVM's namespaces, which gives each object one name and one record."""

from __future__ import annotations

import enum
import inspect
import math
import pkgutil
import re
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

from .fields import field_records
from .introspection import is_a, is_from_tvm, lookup, read_attribute
from .signatures import interface

# An object is named after the first place that offers it. Tx leads because T repeats its scope prefixes.
_DIALECTS = {
    "Tx": ("tvm.script.tirx.tile",),
    "T": ("tvm.script.tirx", "tvm.script.tir"),
    "I": ("tvm.script.ir",),
    "R": ("tvm.script.relax",),
}
_MODULES = """
    tvm.script tvm.script.parser tvm.script.ir_builder
    tvm.script.parser.tirx tvm.script.parser.tir tvm.script.parser.relax
    tvm.script.ir_builder.tirx tvm.script.ir_builder.tirx.ir tvm.script.ir_builder.tirx.tile
    tvm.script.ir_builder.tir tvm.script.ir_builder.ir
    tvm.script.ir_builder.relax tvm.script.ir_builder.relax.ir
    tvm.tirx tvm.tirx.layout tvm.tirx.op tvm.tir tvm.tir.op tvm.ir
""".split()  # noqa: SIM905
# These come after the namespaces of R, which name the same operators.
_RELAX_MODULES = ("tvm.relax.op", "tvm.relax.dpl")
_MODULES_WITH_SUBMODULES = ("tvm.backend.cuda.lang", "tvm.tirx.lang")
_PARTIAL_MODULES = {
    "tvm": ("DataType", "IRModule", "backend", "ir", "relax", "script", "tir", "tirx"),
    "tvm.backend": ("cuda",),
    "tvm.backend.cuda": ("iket", "lang", "tile_primitive"),
    "tvm.backend.cuda.iket": ("IketProfiler",),
    "tvm.backend.cuda.tile_primitive": ("tma_utils",),
    "tvm.backend.cuda.tile_primitive.tma_utils": ("SwizzleMode", "mma_shared_layout"),
    "tvm.relax": (
        *("BasePyModule", "base_py_module", "dpl", "op", "script"),
        *("ExternFunc", "ShapeExpr", "TupleGetItem", "const"),
        *("call_dps_packed", "call_pure_packed", "call_tir", "call_tir_inplace", "call_tir_with_grad"),
    ),
    "tvm.relax.base_py_module": ("BasePyModule",),
}
# Aliases that scripts use more than the object's own name.
_PREFERRED = ("bind", "bool", "wg")
_SHORT_DTYPE = re.compile(r"(?:b?f|i|u)\d")
_VALUE_CLASSES = ("Object", "ObjectConvertible", "Enum")
_DTYPE_FUNCTIONS = {"T.bool": "bool"}


@dataclass(frozen=True)
class ScopedOp:
    """`Tx.warp.copy` and the like, for which TVM makes a new function at every access."""

    op: Any
    scope: str


class NamespaceWalk:
    roots: tuple[str, ...] = (*_DIALECTS, "tvm")

    def __init__(self) -> None:
        self.objects: dict[str, Any] = {}
        """Everything named so far. This also keeps the objects alive, so that their ids stay distinct."""
        self._names: dict[Hashable, str] = {}
        self._records: dict[str, dict[str, Any]] = {}
        self._covered: dict[str, Any] = {}

    def run(self) -> dict[str, Any]:
        for name, module in self.modules().items():
            if module is not None:
                self._covered.setdefault(self._name(module, name), module)
        # Exports first, so that a helper which a dialect merely imports is not named after the dialect.
        for name, module in self._covered.items():
            exports = exports_of(module)
            self.name_all(name, {k: v for k, v in self.members(name, module).items() if k in exports})
        while pending := [name for name in self.objects if name not in self._records]:
            for name in pending:
                self._records[name] = self.describe(name, self.objects[name])
        fields = self.fields()
        for owner, records in fields.items():
            self._records.update({f"{owner}.{name}": record for name, record in records.items()})
        return {
            "roots": {name: name for name in self.roots if name in self._covered},
            "fields": {owner: {name: f"{owner}.{name}" for name in names} for owner, names in fields.items()},
            "entries": self._records,
        }

    def modules(self) -> dict[str, Any]:
        """The modules whose members are listed, with None for one that is missing."""
        return _covered_modules()

    def members(self, name: str, module: Any) -> dict[str, Any]:
        return _module_members(name, module)

    def fields(self) -> dict[str, dict[str, dict[str, Any]]]:
        return field_records()

    def _name(self, value: Any, path: str) -> str:
        name = self._names.setdefault(_identity(value, path), path)
        self.objects.setdefault(name, value)
        return name

    def name_all(self, owner: str, members: dict[str, Any]) -> dict[str, str]:
        def rank(name: str) -> tuple[bool, bool, bool, str]:
            attributes = ("__name__", "_dtype_str")
            own = [getattr(members[name], key, None) for key in attributes] if callable(members[name]) else []
            return name not in _PREFERRED, name not in own, bool(_SHORT_DTYPE.match(name)), name

        targets = {name: self._name(members[name], f"{owner}.{name}") for name in sorted(members, key=rank)}
        return dict(sorted(targets.items()))

    def describe(self, name: str, value: Any) -> dict[str, Any]:
        if _is_constant(value):
            # A string of several lines is source code or prose, which the catalog must not hold.
            return {} if value is None or "\n" in str(value) else {"constant": value}
        if isinstance(value, ScopedOp):
            return interface(value.op).record()
        record = interface(value).record() if callable(value) else {}
        if is_a(value, "DtypeConstructor") or name in _DTYPE_FUNCTIONS:
            return {**record, "dtype": _DTYPE_FUNCTIONS.get(name) or value._dtype_str}
        if name in self._covered:
            members = self.members(name, value)
            closed = name not in _PARTIAL_MODULES and _has_known_attributes(value)
            record["exports"] = [export for export in exports_of(value) if export in members]
        else:
            members, closed = _object_members(value)
        if closed:
            record["closed"] = True
        if members:
            record["members"] = self.name_all(name, members)
        return record


def _covered_modules() -> dict[str, Any]:
    modules = {name: lookup(*paths) for name, paths in _DIALECTS.items()}
    modules.update({path: lookup(path) for path in [*_PARTIAL_MODULES, *_MODULES]})
    for package in _MODULES_WITH_SUBMODULES:
        modules[package] = lookup(package)
        modules.update({f"{package}.{n}": lookup(f"{package}.{n}") for n in submodules(modules[package])})
    for name in exports_of(modules["R"]) if modules["R"] else ():
        value = getattr(modules["R"], name, None)
        if inspect.ismodule(value) and name not in submodules(modules["R"]):
            modules[f"R.{name}"] = value
    modules.update({path: lookup(path) for path in _RELAX_MODULES})
    # Lazy attributes join a module when first read. Read them now, so that the order of the walk is moot.
    for name, module in modules.items():
        if module is not None:
            _module_members(name, module)
    return modules


def submodules(module: Any) -> list[str]:
    names = (found.name for found in pkgutil.iter_modules(getattr(module, "__path__", [])))
    return [name for name in names if not name.startswith("_")]


def exports_of(module: Any) -> list[str]:
    return sorted(set(getattr(module, "__all__", None) or _public(vars(module))))


def _public(names: Any) -> list[str]:
    return [name for name in names if not name.startswith("_")]


def _module_members(name: str, module: Any) -> dict[str, Any]:
    if name in _PARTIAL_MODULES:
        return read_attributes(module, _PARTIAL_MODULES[name])
    names = [*_public(dir(module)), *exports_of(module)]
    if _redirects_to_dialects(module):
        spelt_out = [text for text in module.__getattr__.__code__.co_consts if isinstance(text, str)]
        registry = lookup(f"{module.__name__.partition('.')[0]}.script._DIALECT_REGISTRY")
        names += _public([*spelt_out, *registry])
    # A submodule becomes an attribute as soon as anyone imports it.
    return {**dict.fromkeys(submodules(module)), **read_attributes(module, names)}


def _redirects_to_dialects(module: Any) -> bool:
    hook = vars(module).get("__getattr__")
    return inspect.isfunction(hook) and "_DIALECT_REGISTRY" in hook.__code__.co_names


def _has_known_attributes(module: Any) -> bool:
    if module.__name__.partition(".")[2] in ("tirx", "tir"):
        return False  # Backends add themselves here.
    return not hasattr(module, "__getattr__") or _redirects_to_dialects(module)


def _object_members(value: Any) -> tuple[dict[str, Any], bool]:
    """The attributes worth listing, and whether they are all that there are."""
    if not is_from_tvm(value) or inspect.isroutine(value) or is_a(value, "ScopedOp"):
        return {}, False
    if is_a(value, "ScopeNamespace"):
        tile = vars(lookup(*_DIALECTS["Tx"]))
        ops = {name: op for name, op in tile.items() if is_a(op, "ScopedOp")}
        return {name: ScopedOp(op, value._scope.name) for name, op in ops.items()}, True
    if isinstance(value, enum.EnumMeta):
        return dict(value.__members__), False
    if inspect.isclass(value):
        names = _public(dir(value))
        static = [name for name in names if _is_static(inspect.getattr_static(value, name, None))]
        return read_attributes(value, static), bool(names) and names == static and type(value) is type
    if hasattr(type(value), "__getattr__") or any(is_a(value, name) for name in _VALUE_CLASSES):
        return {}, False
    # Underscores count here: scripts call `T.cuda.__shfl_sync` and `T.cuda._shfl_sync`.
    names = [n for n in dir(value) if not n.startswith("_") or (callable(getattr(value, n)) and n[-1] != "_")]
    return read_attributes(value, names), True


def _is_static(attribute: Any) -> bool:
    """Whether a class's attribute is meant for use on the class rather than on its instances."""
    if isinstance(attribute, (staticmethod, classmethod)):
        return is_from_tvm(attribute.__func__)
    return not hasattr(attribute, "__get__")


def read_attributes(owner: Any, names: Any) -> dict[str, Any]:
    return {name: read_attribute(owner, name) for name in names if hasattr(owner, name)}


def _is_constant(value: Any) -> bool:
    return value is None or type(value) in (bool, int, str) or (type(value) is float and math.isfinite(value))


def _identity(value: Any, path: str) -> Hashable:
    if _is_constant(value):
        return path
    if isinstance(value, ScopedOp):
        return id(value.op), value.scope
    if inspect.ismethod(value):
        return id(value.__func__), id(value.__self__)
    return id(value)
