"""TVM judges a file by parsing its scripts, which it does as the file runs."""

import importlib
import os


def load():
    # Looking up the C++ frames of an error takes longer than parsing a script.
    os.environ["TVM_TRACEBACK_LIMIT"] = "0"
    for name in ("tvm.relax", "tvm.script.relax", "tvm.script.tirx"):
        importlib.import_module(name)


def is_spoilt():
    """Some failures leave TVM's builder entered, which would change the verdict on later modules."""
    from tvm.script.ir_builder import IRBuilder

    return IRBuilder.is_in_scope()
