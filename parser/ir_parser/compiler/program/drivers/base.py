"""What a job asks of a compiler."""

from __future__ import annotations

import contextlib
import inspect
import math
import re
import shutil
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from ..messages import BufferLayout, JobReport, KernelResources, NoVerdict
from ..passes import PassRecorder

TargetSpec = dict[str, Any] | str

OPTIONAL = object()
"""The default of a parameter that may be left out, and then has no value to name."""

_ARCHES = {
    "sm_100a": re.compile(r"tcgen05|tmem"),
    "sm_120a": re.compile(r"blockscaled"),
    "sm_90a": re.compile(r"wgmma|warpgroup|\btma|_tma|mbarrier|cluster|bulk|max_?nreg|stmatrix|elect|float8"),
    "sm_80": re.compile(r"\bu?int4\b"),
}
"""A script gets the first of these architectures whose features it mentions."""
_LANGUAGES = {"cuda": "cuda", "llvm": "llvm"}
_THREAD_EXTENT = re.compile(r'launch_thread\("(threadIdx\.[xyz])", (?:T\.int\d+\()?([^)]*)\)')
_SHARED_ALLOCATION = re.compile(r'= T\.alloc_(?:shared\(|.*scope="shared)')


class Driver(ABC):
    keywords: tuple[str, ...] = ()
    """The keywords of the file's own compile call that it honours."""
    usual_arch = "sm_80"

    def __init__(self, tvm: Any, version: str, packages: tuple[str, ...]) -> None:
        self.tvm = tvm
        """The TVM that the compiler is, or is built on."""
        self.version = version
        self.packages = packages
        self.target: TargetSpec | None = None
        """The target that was asked for."""
        self.options: dict[str, Any] = {}
        """The values of `keywords`."""
        self.on_assumption: Callable[[str, object], None] = lambda name, value: None
        """Is told what the slice asked of a GPU that is not there, and the answer that it got."""

    @contextlib.contextmanager
    def host_code(self) -> Iterator[None]:
        """Surround the run of the slice."""
        yield

    def signature(self, function: Any) -> inspect.Signature:
        """Return the parameters that take example values."""
        return inspect.signature(function)

    def open_sizes(self, function: Any) -> list[str]:
        """Return the keywords that a function takes besides its parameters."""
        return []

    def tuned_values(self, function: Any, positional: Sequence[Any], named: dict[str, Any]) -> dict[str, Any]:
        """Return the arguments that a tuner would add to a call."""
        return {}

    def call(self, function: Any, positional: Sequence[Any], named: dict[str, Any]) -> Any:
        """Call a function so that it builds its script, and neither compiles nor runs it."""
        return function(*positional, **named)

    def module_of(self, script: Any) -> Any:
        if isinstance(script, self.tvm.IRModule):
            return script
        if not hasattr(script, "with_attr"):
            raise NoVerdict(
                f"its decorators give a `{type(script).__name__}`, which is no function or module"
            )
        return self.tvm.IRModule.from_expr(script)

    def published(self, module: Any) -> Any:
        """Return a module in which every function is an entry point."""
        functions = {
            name: item.with_attr("global_symbol", name.name_hint) for name, item in module.functions.items()
        }
        return self.tvm.IRModule(functions, attrs=module.attrs, global_infos=module.global_infos)

    def choose_target(self, script: Any, module: Any) -> TargetSpec:
        """Return the target that was asked for, else one that suits the script. CUDA gets an arch."""
        target = self.target or self.usual_target(script, module)
        if isinstance(target, dict) and target["kind"] == "cuda" and "arch" not in target:
            text = module.script()
            arch = next((arch for arch, feature in _ARCHES.items() if feature.search(text)), self.usual_arch)
            return {**target, "arch": arch}
        return target

    def make_target(self, spec: TargetSpec) -> Any:
        try:
            return self.tvm.target.Target(spec)
        except Exception as error:
            raise NoVerdict(f"the compiler does not take the target: {error}") from None

    def arch(self, spec: TargetSpec) -> str:
        return str(self.make_target(spec).attrs["arch"])

    @abstractmethod
    def usual_target(self, script: Any, module: Any) -> TargetSpec: ...

    @abstractmethod
    def compile(self, module: Any, spec: TargetSpec, recorder: PassRecorder) -> JobReport:
        """Lower a module and generate its source. Give `source`, `source_language` and `resources`."""

    def hint(self, module: Any, spec: TargetSpec) -> str:
        """Return a cause of rejection that the compiler is known to word badly, if the module has one."""
        return ""

    def layouts(self, recorder: PassRecorder) -> list[BufferLayout]:
        return []

    def nvcc(self) -> str | None:
        return shutil.which("nvcc")

    @abstractmethod
    def nvcc_options(self) -> list[str]: ...


def is_private(module: Any) -> bool:
    return not any(item.attrs and "global_symbol" in item.attrs for item in module.functions.values())


def generated(source: str, kind: str, device_module: Any) -> JobReport:
    """Return the source for a kind of target, and the resources of each kernel in the lowered module."""
    functions = device_module.functions.items() if device_module else ()
    kernels = [_resources(str(name.name_hint), function.script(), source) for name, function in functions]
    return {"source": source, "source_language": _LANGUAGES.get(kind, "c"), "resources": kernels}


def _resources(name: str, printed: str, source: str) -> KernelResources:
    """Read the printed kernel, which differs less from one release to the next than its nodes do."""
    found: KernelResources = {"name": name}
    extents = dict(_THREAD_EXTENT.findall(printed)).values()
    if extents and all(extent.isdecimal() for extent in extents):
        found["threads"] = math.prod(map(int, extents))
    elif bounds := re.search(rf"__launch_bounds__\((\d+)[^)]*\) {re.escape(name)}\(", source):
        found["threads"] = int(bounds[1])
    sizes = [_bytes(line) for line in printed.splitlines() if _SHARED_ALLOCATION.search(line)]
    if None not in sizes:
        found["shared_bytes"] = sum(filter(None, sizes))
    return found


def _bytes(allocation: str) -> int | None:
    shape = re.search(r"\(\((?:T\.int\d+\()?(\d+)\)?,\)", allocation)
    dtype = re.search(r'[".](?:b?float|u?int|bool)(\d*)\w*?(?:x(\d+))?[",)]', allocation)
    bits = int(dtype[1] or 8) * int(dtype[2] or 1) if dtype else 32
    return (int(shape[1]) * bits + 7) // 8 if shape else None
