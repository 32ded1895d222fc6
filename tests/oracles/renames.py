"""Asks the real TVM whether renaming changed any script that a file parses as it runs."""

import re
import runpy
from pathlib import Path
from unittest.mock import patch

from oracles import real_tvm
from oracles.worker import importing_from


def fresh(number, old):
    return f"renamed{number}_{old}"


def _printed(script):
    """A module's functions are printed in the order of their names."""
    return sorted(filter(None, re.sub(r"renamed\d+_", "", script.script()).splitlines()))


def differences(original, versions):
    """Each is a set of files. Return a problem or None for each version."""
    sources = {
        f"{number}/{name}": text
        for number, files in enumerate([original, *versions])
        for name, text in files.items()
    }
    verdict = real_tvm.run("", _compare, sources)
    assert verdict.accepted, verdict.detail
    return verdict.detail


def _parsed(folder):
    """Run a file, and return the IR of every script, those inside functions too."""
    from tvm.script.ir_builder import IRBuilder

    found = []

    def get(builder, real=IRBuilder.get):
        found.append(real(builder))
        return found[-1]

    with patch.object(IRBuilder, "get", get), importing_from(folder):
        runpy.run_path(str(folder / "case.py"))
    return found


def _compare(names):
    folders = (path for path in Path(names["__file__"]).parent.iterdir() if path.name.isdigit())
    original, *versions = sorted(folders, key=lambda path: int(path.name))
    before = _parsed(original)
    return [_problem(before, folder) for folder in versions]


def _problem(before, folder):
    import tvm

    renames_functions = any(
        "def renamed" in file.read_text(encoding="utf-8") for file in folder.rglob("*.py")
    )
    try:
        for first, second in zip(before, _parsed(folder), strict=True):
            # A function's own name is part of the IR, so after it is renamed only the prints can agree.
            if not (renames_functions and _printed(first) == _printed(second)):
                tvm.ir.assert_structural_equal(first, second, map_free_vars=True)
    except Exception as error:
        return f"{type(error).__name__}: {error}"
    return None
