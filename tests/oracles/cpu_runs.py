"""Compiles a file's functions for the CPU and runs them. This runs in the process of `tvm` or `tvm_tirx`."""

import importlib
import sys

_SYMBOL = 6
"""The value of each scalar parameter and each symbolic extent."""


def outputs(names):
    """Return what each function leaves in its tensors, for inputs that depend on their positions alone."""
    package = importlib.import_module("tvm_tirx" if "tvm_tirx" in sys.modules else "tvm")
    kind = getattr(package.tirx, "Function", None) or package.tirx.PrimFunc
    functions = {name: value for name, value in names.items() if isinstance(value, kind)}
    return {name: _run(package, function) for name, function in functions.items()}


def _run(package, function):
    import numpy

    random, arguments = numpy.random.default_rng(0), []
    for ty in (parameter.ty for parameter in function.params):
        if hasattr(ty, "shape"):
            shape = [getattr(extent, "value", _SYMBOL) for extent in ty.shape]
            values = random.uniform(1, 7, shape).astype(str(ty.dtype))
            arguments.append(package.runtime.tensor(values))
        else:
            dtype = str(getattr(ty, "dtype", ""))
            arguments.append(
                True if dtype == "bool" else 1.5 if "float" in dtype else _SYMBOL if dtype else None
            )
    built = (
        package.tirx.compile(function, "llvm")
        if package.__name__ != "tvm"
        else package.compile(function, "llvm")
    )
    (built.jit() if hasattr(built, "jit") else built)(*arguments)
    return [argument.numpy().tolist() for argument in arguments if hasattr(argument, "numpy")]
