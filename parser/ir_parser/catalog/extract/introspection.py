"""Access to a TVM in which anything may be missing."""

from __future__ import annotations

import importlib
import inspect
import sys
from typing import Any


def lookup(*paths: str) -> Any:
    """The object at the first of these dotted paths that exists, else None."""
    for path in paths:
        root, *attributes = path.split(".")
        try:
            value = importlib.import_module(root)
            for attribute in attributes:
                if not hasattr(value, attribute):
                    importlib.import_module(f"{value.__name__}.{attribute}")
                value = read_attribute(value, attribute)
        except Exception:  # Importing runs TVM's code, which can fail in any way.
            continue
        return value
    return None


def read_attribute(owner: Any, name: str) -> Any:
    """Like getattr, but sees through the proxies that make `tvm.tirx.cuda.*` an alias of a backend."""
    value = getattr(owner, name)
    return vars(value).get("__tvm_backend_module__", value) if inspect.ismodule(value) else value


def is_from_tvm(value: Any) -> bool:
    """Whether it is TVM's, or belongs to a language that is built on TVM."""
    owner = value if inspect.isclass(value) or inspect.isroutine(value) else type(value)
    package = str(getattr(owner, "__module__", "")).partition(".")[0]
    return package in ("tvm", "tvm_tirx", "tilelang", "tirx_kernels")


def is_a(value: Any, class_name: str) -> bool:
    """Test by the class's name, since releases move classes between modules."""
    return any(base.__name__ == class_name for base in type(value).__mro__)


def parameters_of(function: Any, *, follow_wrapped: bool = True) -> tuple[inspect.Parameter, ...]:
    """Return a callable's parameters without evaluating their annotations, which may name what is absent."""
    options: dict[str, Any] = {"follow_wrapped": follow_wrapped}
    if sys.version_info >= (3, 14):
        import annotationlib

        options["annotation_format"] = annotationlib.Format.STRING
    return tuple(inspect.signature(function, **options).parameters.values())
