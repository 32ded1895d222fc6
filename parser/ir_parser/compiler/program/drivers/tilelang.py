"""Compiles with TileLang, as far as the source of the device code."""

from __future__ import annotations

import contextlib
import importlib
import inspect
import os
import re
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NoReturn

from ..messages import BufferLayout, JobReport, MissingValues, NoVerdict, Rejected
from ..passes import PassRecorder
from . import tile_layouts
from .base import OPTIONAL, Driver, TargetSpec, generated
from .tensors import stand_in_for_gpu, without_data

_SIZES = re.compile(r"""\.const\(\s*["']([\w\s,]+)["']""")


def load(package: str) -> Driver:
    os.environ["TILELANG_CACHE_DIR"] = str(Path.cwd() / "cache")
    tilelang = importlib.import_module(package)
    importlib.import_module(f"{package}.language")
    return TileLangDriver(tilelang)


class TileLangDriver(Driver):
    keywords = ("out_idx", "pass_configs", "compile_flags")
    usual_arch = "sm_90a"

    def __init__(self, tilelang: Any) -> None:
        super().__init__(tilelang.tvm, str(tilelang.__version__), (tilelang.__name__, "tvm"))
        self._tilelang = tilelang
        self._jit: Any = importlib.import_module(f"{tilelang.__name__}.jit")
        self._nvcc = importlib.import_module(f"{tilelang.__name__}.contrib.nvcc")
        self._configs: dict[str, Any] = {}

    @contextlib.contextmanager
    def host_code(self) -> Iterator[None]:
        def refuse(*arguments: object, **keywords: object) -> NoReturn:
            raise NoVerdict("its arguments come from running another kernel; give them in a `let` comment")

        self._jit.compile = self._tilelang.compile = refuse
        # A factory may ask for the current target or for the GPU's properties.
        spec = self.target or {"kind": "cuda"}
        if isinstance(spec, dict) and spec["kind"] == "cuda":
            spec = {"arch": self.usual_arch, **spec}
        target = self.make_target(spec)
        if target.kind.name == "cuda":
            stand_in_for_gpu(self.arch(spec), self.on_assumption)
        with without_data(), target:
            yield

    def _jitted(self, function: Any) -> Any:
        inner = getattr(function, "jit_impl", function)
        return inner if isinstance(inner, self._jit.JITImpl) else None

    def signature(self, function: Any) -> inspect.Signature:
        jit = self._jitted(function)
        if jit is None:
            return super().signature(function)
        # A tensor gives only sizes, which may be named instead.
        tensors = getattr(jit.func, "tensor_args", ())
        own = jit.signature.parameters.values()
        optional = [item.replace(default=OPTIONAL) if item.name in tensors else item for item in own]
        return inspect.Signature(optional, __validate_parameters__=False)

    def open_sizes(self, function: Any) -> list[str]:
        jit = self._jitted(function)
        return re.findall(r"\w+", " ".join(_SIZES.findall(jit.func_source))) if jit else []

    def tuned_values(self, function: Any, positional: Sequence[Any], named: dict[str, Any]) -> dict[str, Any]:
        configs = getattr(function, "configs", None) if hasattr(function, "jit_impl") else None
        if callable(configs):
            try:
                configs = configs(*positional, **named)
            except TypeError:
                return {}  # It needs the very values that are missing.
        first: dict[str, Any] = next(iter(configs or ()), {})
        return {name: value for name, value in first.items() if name != "pass_configs"}

    def call(self, function: Any, positional: Sequence[Any], named: dict[str, Any]) -> Any:
        jit = self._jitted(function)
        if jit is None:
            return function(*positional, **named)
        self.options |= {name: value for name in self.keywords if (value := getattr(jit, name)) is not None}
        try:
            return jit.get_tir(*positional, **named)
        except ValueError as error:
            if "Cannot find value for constexpr" not in str(error):
                raise
            raise MissingValues([name for name in self.open_sizes(function) if name not in named]) from None

    def module_of(self, script: Any) -> Any:
        super().module_of(script)
        return self.tvm.IRModule({script.attrs["global_symbol"]: script})

    def usual_target(self, script: Any, module: Any) -> TargetSpec:
        # Only AMD's matrix cores have this instruction.
        return {"kind": "hip", "mcpu": "gfx942"} if "tvm_mfma" in module.script() else {"kind": "cuda"}

    def compile(self, module: Any, spec: TargetSpec, recorder: PassRecorder) -> JobReport:
        tvm, target = self.tvm, self.make_target(spec)
        (function,) = module.functions.values()
        _check_outputs(self.options.get("out_idx"), len(function.params))
        self._configs = {
            **function.attrs.get("tilelang_pass_configs", {}),
            **self.options.get("pass_configs", {}),
        }
        instrument = recorder.instrument(tvm.ir.instrument.pass_instrument)
        with tvm.transform.PassContext(opt_level=3, config=self._configs, instruments=[instrument]), target:
            artifact = self._tilelang.lower(function, target=target)
        kind = str(target.kind.name)
        return generated(
            str(artifact.kernel_source), kind, None if kind in ("c", "llvm") else artifact.device_mod
        )

    def layouts(self, recorder: PassRecorder) -> list[BufferLayout]:
        inferred = (item.after for item in recorder.passes if item.name == "LayoutInference")
        return [layout for module in inferred for layout in tile_layouts.read(self.tvm, module)]

    def nvcc(self) -> str | None:
        with contextlib.suppress(Exception):
            return shutil.which(self._nvcc.get_nvcc_compiler()) or super().nvcc()
        return super().nvcc()

    def nvcc_options(self) -> list[str]:
        flags = self.options.get("compile_flags") or self._configs.get("tl.device_compile_flags")
        fast_math = ["--use_fast_math"] if self._configs.get("tl.enable_fast_math") else []
        return ["-O3", *self._nvcc.default_compile_options(flags), *fast_math]


def _check_outputs(indices: int | Sequence[int] | None, count: int) -> None:
    """Reject the `out_idx` that TileLang would, in a step that follows lowering and needs a GPU."""
    for index in [indices] if isinstance(indices, int) else indices or ():
        if not -count <= index < count:
            raise Rejected(f"`out_idx` holds {index}, and the kernel has {count} parameters")
