"""The attributes and methods of the values that scripts handle."""

from __future__ import annotations

import dis
import inspect
from typing import Any

from .introspection import is_from_tvm, lookup
from .signatures import constructor, interface, method_interface

_LIBRARY_MODULES = ("pipeline", "smem_desc", "tile_scheduler", "warp_role")


def field_records() -> dict[str, dict[str, dict[str, Any]]]:
    """For each kind of value, the record of each attribute that any of its classes has."""
    expression = lookup("tvm.ir.expr.ExprWithOp", "tvm.tirx.PrimExpr", "tvm.tir.PrimExpr", "tvm.ir.Expr")
    classes = {
        "Var": [lookup("tvm.tirx.Var", "tvm.tir.Var"), *_separate_buffer_class()],
        "Expr": [cls for cls in family(expression) if not cls.__module__.startswith("tvm.relax")],
        "TensorRegion": [lookup("tvm.ir.TensorRegion", "tvm.tirx.BufferRegion", "tvm.tir.BufferRegion")],
        "Layout": family(lookup("tvm.tirx.layout.Layout")),
        "SMEMPool": [lookup("tvm.script.tirx.SMEMPool")],
        "TMEMPool": [lookup("tvm.script.tirx.TMEMPool")],
        "IketProfiler": [lookup("tvm.backend.cuda.iket.IketProfiler")],
        **library_classes("tvm"),
    }
    return {
        name: union_of_fields([cls for cls in group if inspect.isclass(cls)])
        for name, group in classes.items()
    }


def library_classes(package: str) -> dict[str, list[Any]]:
    """The classes of a package's `backend.cuda.lang`, by name."""
    modules = (lookup(f"{package}.backend.cuda.lang.{name}") for name in _LIBRARY_MODULES)
    return {
        name: [cls]
        for module in filter(None, modules)
        for name, cls in vars(module).items()
        if inspect.isclass(cls) and cls.__module__ == module.__name__
    }


def _separate_buffer_class() -> list[Any]:
    """Buffers became variables in 0.26, and are looked up as such in every release."""
    is_variable = lookup("tvm.tirx.Var.vload") is not None
    return [] if is_variable else [lookup("tvm.tirx.Buffer", "tvm.tir.Buffer")]


def family(cls: Any) -> list[Any]:
    """Return a class and all that derive from it."""
    return [cls, *(member for child in cls.__subclasses__() for member in family(child))] if cls else []


def union_of_fields(classes: list[Any]) -> dict[str, dict[str, Any]]:
    records: dict[str, dict[str, Any]] = {}
    for cls in filter(None, classes):
        for name in {*dir(cls), *(name for base in cls.__mro__ for name in _assigned_attributes(base))}:
            if not name.startswith("_"):
                record = _record(cls, name)
                if records.setdefault(name, record) != record:
                    records[name] = {"callable": True}
    return dict(sorted(records.items()))


def _assigned_attributes(cls: Any) -> list[str]:
    function = constructor(cls)
    if not (inspect.isfunction(function) and is_from_tvm(function)):
        return []
    return [step.argval for step in dis.get_instructions(function) if step.opname == "STORE_ATTR"]


def _record(cls: Any, name: str) -> dict[str, Any]:
    attribute = inspect.getattr_static(cls, name, None)
    if isinstance(attribute, (staticmethod, classmethod)):
        return interface(getattr(cls, name)).record()
    return method_interface(attribute).record() if callable(attribute) else {}
