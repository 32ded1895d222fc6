"""Starts the program: `python start.py DRIVER PACKAGE`."""

import importlib
import importlib.util
import sys
from pathlib import Path

_NAME = "ir_lsp_compiler"

if __name__ == "__main__":
    here = Path(__file__).resolve().parent
    # Neither this folder nor the library around it may shadow a module of the user's.
    sys.path[:] = [entry for entry in sys.path if Path(entry).resolve() != here]
    spec = importlib.util.spec_from_file_location(_NAME, here / "__init__.py")
    assert spec
    sys.modules[_NAME] = importlib.util.module_from_spec(spec)
    importlib.import_module(f"{_NAME}.supervisor").serve(*sys.argv[1:])
