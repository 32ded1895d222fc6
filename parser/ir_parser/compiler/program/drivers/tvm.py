"""Compiles with TVM, with `tvm_tirx`, or with the TVM beneath a library such as TIRx-lite."""

from __future__ import annotations

import contextlib
import importlib.util
import inspect
import json
import os
import re
from collections.abc import Iterator, Sequence
from typing import Any

from ..messages import JobReport
from ..passes import PassRecorder
from .base import Driver, TargetSpec, generated, is_private

_USES_THREADS = re.compile(r"thread_binding|launch_thread|env_thread|device_entry|\.(?:cta|thread)_id\(")
_USES_SCOPE_IDS = re.compile(r"device_entry|\.(?:cta|thread|warp|lane)_id\(")
_HOST_KINDS = ("llvm", "c")
_CONTAINERS = ("relax.VMExecutable", "relax.Executable", "const_loader")


def load(package: str) -> Driver:
    # With these, TVM stops at the source of device code, and needs no toolkit.
    os.environ["TVM_COMPILE_FORCE_FALLBACK"] = os.environ["TVM_TIRX_COMPILE_FORCE_FALLBACK"] = "1"
    own = importlib.import_module(package)
    tvm = own if hasattr(own, "IRModule") else importlib.import_module("tvm")
    # Some releases import these on first use, which would be once in each job.
    for name in ("script", "script.tirx", "script.relax", "relax", "s_tir"):
        with contextlib.suppress(ImportError):
            importlib.import_module(f"{tvm.__name__}.{name}")
    if importlib.util.find_spec(f"{package}.tirx_lite"):
        importlib.import_module(f"{package}.tirx_lite")
    version = str(tvm.__version__) if own is tvm else f"on TVM {tvm.__version__}"
    return TvmDriver(tvm, version, (package.partition(".")[0], tvm.__name__))


class TvmDriver(Driver):
    keywords = ("tir_pipeline", "relax_pipeline", "pipeline")

    def signature(self, function: Any) -> inspect.Signature:
        if not hasattr(function, "constexpr_names"):
            return super().signature(function)
        own = inspect.signature(function.func).parameters.values()
        return inspect.Signature(
            [item.replace(kind=item.KEYWORD_ONLY) for item in own if item.name in function.constexpr_names]
        )

    def call(self, function: Any, positional: Sequence[Any], named: dict[str, Any]) -> Any:
        return (function.specialize if hasattr(function, "constexpr_names") else function)(
            *positional, **named
        )

    def module_of(self, script: Any) -> Any:
        # A kernel of TIRx-lite holds its module, and knows its own target.
        return super().module_of(script.mod if hasattr(script, "arch") else script)

    def usual_target(self, script: Any, module: Any) -> TargetSpec:
        if hasattr(script, "arch"):
            return {"kind": "cuda", "arch": script.arch}
        for function in module.functions.values():
            if own := function.attrs and function.attrs.get("target"):
                spec: TargetSpec = json.loads(str(own)) if str(own).startswith("{") else str(own)
                return spec
        if _USES_THREADS.search(module.script()):
            return {"kind": "cuda"}
        return {"kind": "llvm" if self.tvm.runtime.enabled("llvm") else "c"}

    def hint(self, module: Any, spec: TargetSpec) -> str:
        if is_private(module):
            return "no function is public, and a private one is no entry point"
        if self.make_target(spec).kind.name in _HOST_KINDS and _USES_THREADS.search(module.script()):
            return "it has a thread binding, and this target has no GPU threads"
        return ""

    def compile(self, module: Any, spec: TargetSpec, recorder: PassRecorder) -> JobReport:
        tvm, target = self.tvm, self.make_target(spec)
        decorator = getattr(tvm.ir.transform, "pass_instrument", None) or tvm.ir.instrument.pass_instrument
        with tvm.ir.transform.PassContext(instruments=[recorder.instrument(decorator)]), target:
            host = self._build(module, target)
        kind, parts = str(target.kind.name), list(_parts(host))
        devices = [part for part in parts if _kind(part) not in (*_HOST_KINDS, *_CONTAINERS)]
        if devices:
            return generated("\n".join(map(_source, devices)), _kind(devices[0]), recorder.latest)
        hosts = [part for part in parts if _kind(part) in _HOST_KINDS]
        found = generated("\n".join(map(_source, hosts)), _kind(hosts[0]) if hosts else kind, None)
        if kind not in _HOST_KINDS and hosts:
            found["warnings"] = [
                f"it binds no threads, so there is no {kind} code, and all of it runs on the host"
            ]
        return found

    def _build(self, module: Any, target: Any) -> Any:
        """Return the runtime module, by the entry point that this release has."""
        tvm, options = self.tvm, dict(self.options)
        if not hasattr(tvm, "compile"):
            build = tvm.tirx.compile if hasattr(tvm, "tirx") else tvm.build
        else:
            build = tvm.compile
            if "pipeline" in options:
                is_graph = any(type(item).__name__ != "PrimFunc" for item in module.functions.values())
                options["relax_pipeline" if is_graph else "tir_pipeline"] = options.pop("pipeline")
            if _USES_SCOPE_IDS.search(module.script()):
                options.setdefault("tir_pipeline", "tirx")
        built = build(module, target=target, **options)
        return getattr(built, "mod", built)

    def nvcc_options(self) -> list[str]:
        return ["-O3", "--use_fast_math", "--expt-relaxed-constexpr", "--expt-extended-lambda"]


def _parts(module: Any) -> Iterator[Any]:
    yield module
    for inner in module.imports if hasattr(module, "imports") else module.imported_modules:
        yield from _parts(inner)


def _kind(module: Any) -> str:
    return str(module.kind if hasattr(module, "imports") else module.type_key)


def _source(module: Any) -> str:
    return str(module.inspect_source() if hasattr(module, "imports") else module.get_source())
