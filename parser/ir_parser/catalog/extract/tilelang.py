"""The walk over TileLang's namespaces. Its objects are named by their import paths."""

from __future__ import annotations

import enum
import inspect
import pkgutil
import re
from typing import Any

from .fields import union_of_fields
from .introspection import is_a, lookup
from .names import NamespaceWalk, read_attributes
from .probe import add_behaviour

_BACKENDS = ("cuda", "rocm", "metal", "cpu", "ascend")
# An object is named after the first place that offers it.
_LANGUAGES = (
    "tilelang.language",
    "tilelang.language.common",
    *(f"tilelang.{backend}.language" for backend in _BACKENDS),
)
_PARTIAL_MODULES = {
    "tilelang": (
        *("jit", "autotune", "autotuner", "compile", "lower", "PassConfigKey", "cdiv", "next_power_of_2"),
        *("language", "math", *_BACKENDS),
    ),
    "tilelang.math": ("cdiv", "next_power_of_2"),
    **{f"tilelang.{backend}": ("language",) for backend in _BACKENDS},
}
# Files import all of this module. Unless its names are known, it could supply any that they misspell.
_STARRED = "tilelang.autotuner"
_HARMLESS_MODULES = re.compile(
    r"tvm\.tirx\.(op|expr)|tilelang\.(cuda\.)?language\.(tir(\.op)?|builtin|math(_intrinsics)?|cluster|pdl)"
)


def tilelang_catalog() -> dict[str, Any]:
    walk = TileLangWalk()
    data = walk.run()
    harmless = {
        name: value
        for name, value in walk.objects.items()
        if inspect.isfunction(value) and _HARMLESS_MODULES.fullmatch(value.__module__)
    }
    add_behaviour(harmless, data["entries"], lambda name, core: True)
    for record in data["entries"].values():
        # What a builtin refuses depends on the bindings around its call, which a probe does not have.
        record.pop("rejects", None)
    return data


class TileLangWalk(NamespaceWalk):
    roots = ("tilelang",)

    def modules(self) -> dict[str, Any]:
        return {path: lookup(path) for path in (*_LANGUAGES, *_PARTIAL_MODULES, _STARRED)}

    def fields(self) -> dict[str, dict[str, dict[str, Any]]]:
        return {"Buffer": union_of_fields([lookup("tvm.tirx.Buffer", "tvm.tir.Buffer")])}

    def members(self, name: str, module: Any) -> dict[str, Any]:
        if name in _PARTIAL_MODULES:
            return read_attributes(module, _PARTIAL_MODULES[name])
        found = super().members(name, module)
        return dict.fromkeys(found) if name == _STARRED else found

    def describe(self, name: str, value: Any) -> dict[str, Any]:
        if is_a(value, "dtype"):
            return {"dtype": str(value), "callable": True}
        if inspect.isclass(value) and value is lookup("tilelang.language.dtype"):
            return {"signature": ["value"]}  # It is patched to take one, in a way that `inspect` misses.
        record = super().describe(name, value)
        if inspect.isclass(value) and issubclass(value, enum.Enum):
            names = [key for key in (*value.__members__, *vars(value)) if not key.startswith("_")]
            record = {"callable": True, "members": self.name_all(name, read_attributes(value, names))}
            return {**record, "closed": True} if name.rpartition(".")[0] in _LANGUAGES else record
        if name == "tilelang":
            # Most of its names are not described, but they tell a misspelt one from a real one.
            modules = (module.name for module in pkgutil.iter_modules(value.__path__))
            record["exports"] = sorted({key for key in (*vars(value), *modules) if key[0].isalpha()})
        if name not in (*_LANGUAGES, _STARRED):
            record.pop("closed", None)
        return record
