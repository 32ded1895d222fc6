"""Asks `tvm_tirx` about scripts. The functions with an underscore run in its process."""

import re
import runpy
from pathlib import Path


def _tool():
    from oracles.tools import TOOLS

    return TOOLS["tvm_tirx"]


def run(source, inspect=None, files=None):
    return _tool().run(source, inspect, files)


def package_folder():
    return Path(_tool().call(_package_file).detail).parent


def printed(source):
    """Return each script of a file as the package prints it."""
    return run(source, _printed).detail


def first_difference(left, right):
    """Return the paths of the first difference of two files' last scripts, `()` or, if one fails, None."""
    verdict = run("", _first_difference, {"left.py": left, "right.py": right})
    return verdict.detail if verdict.accepted else None


def _package_file():
    import tvm_tirx

    return tvm_tirx.__file__


def _scripts(names):
    from tvm_tirx import ir, tirx

    return [value for value in names.values() if isinstance(value, ir.IRModule | tirx.Function)]


def _printed(names):
    return [script.script() for script in _scripts(names)]


def _first_difference(names):
    from tvm_tirx import ir

    files = (Path(names["__file__"]).with_name(name) for name in ("left.py", "right.py"))
    left, right = (_scripts(runpy.run_path(str(file)))[-1] for file in files)
    try:
        ir.assert_structural_equal(left, right)
    except ValueError as error:
        return tuple(re.findall(r"[lr]hs at (<root>.*):$", str(error), re.MULTILINE))
    return ()
