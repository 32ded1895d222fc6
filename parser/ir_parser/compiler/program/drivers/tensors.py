"""Lets the host code around a kernel run with no GPU. A kernel needs only the shapes of its tensors."""

from __future__ import annotations

import importlib
import re
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager
from types import SimpleNamespace
from typing import Any

_FACTORIES = ("empty", "zeros", "ones", "full", "rand", "randn", "randint")
_MOST_REAL_ELEMENTS = 1 << 20
_MULTIPROCESSORS = {70: 80, 75: 40, 80: 108, 86: 84, 89: 128, 90: 132, 100: 148, 120: 170}
"""Those of the best-known GPU of each compute capability."""


def without_data() -> AbstractContextManager[object]:
    """Return a context in which tensors for the GPU stay on the CPU, and large ones have no elements."""
    torch = importlib.import_module("torch")

    def is_hollow(value: object) -> bool:
        return isinstance(value, torch.Tensor) and bool(value.is_meta)

    def intercept(
        _: object, function: Callable[..., Any], __: object, args: Any = (), kwargs: Any = None
    ) -> Any:
        name, kwargs = getattr(function, "__name__", ""), kwargs or {}
        if name == "cuda":
            return args[0]
        device = "meta" if any(map(is_hollow, (*args, *kwargs.values()))) else "cpu"

        def moved(value: Any) -> Any:
            if isinstance(value, str | torch.device) and str(value).startswith("cuda"):
                return device
            return value.to(device) if isinstance(value, torch.Tensor) and device == "meta" else value

        if name in _FACTORIES:
            hollow = function(*args, **{**kwargs, "device": "meta"})
            if hollow.numel() > _MOST_REAL_ELEMENTS:
                return hollow
        return function(*map(moved, args), **{key: moved(value) for key, value in kwargs.items()})

    mode = type("WithoutData", (torch.overrides.TorchFunctionMode,), {"__torch_function__": intercept})
    context: AbstractContextManager[object] = mode()
    return context


def stand_in_for_gpu(arch: str, tell: Callable[[str, object], None]) -> None:
    """If there is no GPU, answer the usual questions about one as a GPU of this architecture would."""
    cuda: Any = importlib.import_module("torch").cuda
    if cuda.device_count():
        return
    capability = int(re.sub(r"\D", "", arch))
    major, minor = divmod(capability, 10)
    processors = _MULTIPROCESSORS.get(capability, _MULTIPROCESSORS[80])

    def get_device_capability(device: object = None) -> tuple[int, int]:
        tell("the compute capability", (major, minor))
        return major, minor

    def get_device_properties(device: object = None) -> object:
        tell("the multiprocessors", processors)
        return SimpleNamespace(name=arch, major=major, minor=minor, multi_processor_count=processors)

    cuda.get_device_capability, cuda.get_device_properties = get_device_capability, get_device_properties
    # The libraries themselves must go on knowing that there is none.
    cuda.is_available = lambda: sys._getframe(1).f_globals.get("__name__") == "__main__"
    cuda.current_device = lambda: 0
    if driver := sys.modules.get("tilelang.carver.arch.driver.cuda_driver"):
        vars(driver)["get_cuda_device_properties"] = get_device_properties
