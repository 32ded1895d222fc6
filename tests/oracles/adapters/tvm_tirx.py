"""`tvm_tirx` judges a file by parsing its scripts, which it does as the file runs."""

import importlib
import os


def load():
    os.environ["TVM_TRACEBACK_LIMIT"] = "0"
    # The namespace is filled in when it is first read.
    assert importlib.import_module("tvm_tirx.script.tirx").function


def is_spoilt():
    from tvm_tirx.script.ir_builder import IRBuilder

    return IRBuilder.is_in_scope()
