"""TIRx-lite judges a file by tracing its kernels, which it does as the file runs."""

import importlib
import os
import sys
import types


def load():
    os.environ["TVM_TRACEBACK_LIMIT"] = "0"
    importlib.import_module("tirx_kernels.tirx_lite")


def is_spoilt():
    """Some failures leave TVM's builder entered, which would change the verdict on later kernels."""
    from tvm.script.ir_builder import IRBuilder

    return IRBuilder.is_in_scope()


def registered_modules():
    """Return the name and the path of each of the package's registered kernel modules."""
    from tirx_kernels import registry

    records = registry.kernel_index().values()
    return sorted((record.module_name, str(record.source_path)) for record in records)


def trace_module(name, path, source, most=1):
    """Run a text in place of a module, and trace its first configurations, or all if `most` is None."""
    module = sys.modules[name] = types.ModuleType(name)
    module.__file__, module.__package__ = path, name.rpartition(".")[0]
    try:
        exec(compile(source, path, "exec"), vars(module))
        for configuration in module.CONFIGS[:most]:
            module.get_kernel(**{key: value for key, value in configuration.items() if key != "label"})
    finally:
        del sys.modules[name]
