"""The walk over `tvm_tirx`, and over a TVM that has its script language."""

from __future__ import annotations

import inspect
import re
import types
from typing import Any

from .fields import family, library_classes, union_of_fields
from .introspection import is_a, lookup
from .names import NamespaceWalk, exports_of, read_attributes, submodules
from .probe import Workbench, add_behaviour
from .samples import ProbeArgument, samples_with
from .signatures import interface

PACKAGE = "tvm_tirx"

# TVM's main branch has had the language in both packages. An object is named after its first place here.
_DIALECTS = {"T": ("{}.script.tirx",), "I": ("{}.script.ir",)}
_DIALECTS_OF_TVM = {
    "Ts": ("tvm.s_tir.script", "{}.script.s_tir"),
    "R": ("tvm.relax.script", "{}.script.relax"),
}
_MODULES = ("{}.script", "{}.tirx", "{}.tirx.layout", "{}.ir", "{}.backend.cuda.lang")
_PARTIAL_MODULES = {
    "{}": ("backend", "ir", "script", "tirx"),
    "{}.backend": ("cuda",),
    "{}.backend.cuda": ("lang",),
}
_OF_TVM = {
    "tvm": ("backend", "ir", "relax", "s_tir", "script", "tirx"),
    "tvm.relax": ("script",),
    "tvm.s_tir": ("script",),
}
_HARMLESS_MODULES = re.compile(
    r"tvm(_tirx)?\.((tirx|ir\.prim)\.(op|expr|script\.ir_builder\.op)|backend\.\w+\.(op|script)(\.\w+)?)"
)
_ACTIVE = ("expose_script_op", "expose_script_type", "register_script_namespace", "call_kernel")
"""Names in those modules that register something or run a compiler."""


def has_language(package: str) -> bool:
    """Whether a package's scripts are translated to Python and run, as `tvm_tirx` does it."""
    if package != PACKAGE and lookup(f"{package}.s_tir.script", f"{package}.script.s_tir") is None:
        return False
    return lookup(f"{_home(package)}.script.tirx.dynamic") is not None


def _home(package: str) -> str:
    return package if lookup(f"{package}.script.tirx") else PACKAGE


def tirx_catalog(package: str) -> dict[str, Any]:
    walk = TirxWalk(package)
    data = walk.run()
    add_behaviour(walk.objects, data["entries"], _is_harmless, _Workbench(walk.home))
    return data


def _is_harmless(name: str, core: Any) -> bool:
    is_builder = _HARMLESS_MODULES.fullmatch(getattr(core, "__module__", ""))
    return name.startswith("T.") and bool(is_builder) and name.removeprefix("T.") not in _ACTIVE


class _Workbench(Workbench):
    def __init__(self, package: str) -> None:
        self._package = package

    def builder(self) -> Any:
        return lookup(f"{self._package}.script.ir_builder.IRBuilder")()

    def function(self) -> Any:
        return lookup(f"{self._package}.script.tirx.function_")()

    def samples(self) -> list[ProbeArgument]:
        script = lookup(f"{self._package}.script.tirx")

        def allocate(shape: tuple[int, ...], dtype: str, scope: str = "global") -> Any:
            return script.bind_(script.alloc_local(shape, dtype, scope=scope))

        return samples_with(script, allocate)


class TirxWalk(NamespaceWalk):
    def __init__(self, package: str) -> None:
        super().__init__()
        self.home = _home(package)
        # A `tvm` that lies beside `tvm_tirx` may be an older one, so it is read only if it was asked for.
        self._dialects = _DIALECTS if package == PACKAGE else _DIALECTS | _DIALECTS_OF_TVM
        self.roots = (*self._dialects, *dict.fromkeys([self.home, package]))
        self._partial = {path.format(self.home): names for path, names in _PARTIAL_MODULES.items()}
        if package != PACKAGE:
            self._partial |= _OF_TVM

    def modules(self) -> dict[str, Any]:
        paths = [*self._partial, *(path.format(self.home) for path in _MODULES)]
        found = {
            name: lookup(*(at.format(self.home) for at in places)) for name, places in self._dialects.items()
        }
        _ = found["T"].inline  # The namespace fills itself when it is first asked for a name.
        found |= {path: lookup(path) for path in paths}
        for owner in ("T", "T.cuda", "R"):
            module = found.get(owner)
            members = read_attributes(module, exports_of(module)) if module else {}
            found |= {f"{owner}.{name}": value for name, value in members.items() if inspect.ismodule(value)}
        lang = f"{self.home}.backend.cuda.lang"
        return found | {f"{lang}.{name}": lookup(f"{lang}.{name}") for name in submodules(found[lang])}

    def name_all(self, owner: str, members: dict[str, Any]) -> dict[str, str]:
        """Name what only `Ts` has as `T` once did, since the rules know it by that name."""
        if owner != "Ts":
            return super().name_all(owner, members)
        moved = {name: value for name, value in members.items() if not hasattr(self.objects["T"], name)}
        kept = {name: value for name, value in members.items() if name not in moved or name == "prim_func"}
        return super().name_all(owner, kept) | super().name_all("T", moved)

    def members(self, name: str, module: Any) -> dict[str, Any]:
        if name in self._partial:
            return read_attributes(module, self._partial[name])
        found = super().members(name, module)
        # Scripts call `T.cuda.__shfl_sync` and the like.
        hidden = [key for key in vars(module) if key.startswith("__") and not key.endswith("__")]
        return found | read_attributes(module, hidden)

    def fields(self) -> dict[str, dict[str, dict[str, Any]]]:
        ir, tensor = lookup(f"{self.home}.ir"), lookup(f"{self.home}.tirx.TensorType")
        # A tensor is a variable whose type lends it methods, each of which takes the variable first.
        methods = {
            name: interface(types.MethodType(getattr(tensor, name), tensor)).without_first().record()
            for name in getattr(tensor, "__expr_methods__", ())
        }
        properties: dict[str, dict[str, Any]] = {
            name: {"signature": []} if name == "scope" else {}
            for name in getattr(tensor, "__expr_properties__", ())
        }
        pool = lookup(f"{self.home}.backend.cuda.lang.SMEMPool")
        return {
            "Var": union_of_fields([ir.Var]) | properties | methods,
            "Expr": union_of_fields([cls for cls in family(ir.expr.ExprWithOp) if ".relax" not in str(cls)]),
            "TensorRegion": union_of_fields([ir.TensorRegion]),
            "Layout": union_of_fields(family(lookup(f"{self.home}.tirx.layout.Layout"))),
            "SMEMPool": union_of_fields([pool] if pool else []),
            **{name: union_of_fields(classes) for name, classes in library_classes(self.home).items()},
        }

    def describe(self, name: str, value: Any) -> dict[str, Any]:
        if is_a(value, "PrimType"):
            return {"signature": ["expr=None"], "dtype": str(value.dtype) or "void"}
        record = super().describe(name, value)
        if name in ("T", "Ts"):
            record["closed"] = True  # Their `__getattr__` gives only what `dir` lists.
        elif name in self._partial:
            record.pop("closed", None)
        elif type(value) is types.SimpleNamespace:
            record = {"closed": True, "members": self.name_all(name, vars(value))}
        elif inspect.isfunction(value) and (options := _decorator_options(value)):
            record["signature"] = [record["signature"][0], "*", *options]
        return record


def _decorator_options(function: Any) -> list[str]:
    """Return the keywords that a decorator reads from its `**options`."""
    maker = function.__qualname__.partition(".")[0]
    if maker == "make_macro_decorator":
        return ["hygienic=True", "**options"]
    if maker == "ir_module" and "options" in inspect.signature(function).parameters:
        return ["check_well_formed=True", "**options"]
    if maker != "make_decorator":
        return []
    namespace = function.__module__.partition(".")[0] + ".script.tirx"
    builder = inspect.getclosurevars(function).nonlocals.get("builder") or lookup(namespace)
    own = interface(builder.function_).record().get("signature", [])
    passed = [part for part in own if "=" in part and part.partition("=")[0] not in ("decl", "loc", "span")]
    return [*passed, "check_well_formed=True"]
