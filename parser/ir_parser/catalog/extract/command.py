"""The command line, and the layout of its output."""

from __future__ import annotations

import argparse
import json
import os
import sys
import warnings
from contextlib import redirect_stdout
from typing import Any

from .installed import lookup
from .names import Walk
from .probe import add_behaviour
from .ptx import ptx_table


def main() -> int:
    parser = argparse.ArgumentParser(prog="extract", description="Print the catalog of the installed TVM.")
    parser.add_argument("--ptx", action="store_true", help="print the table behind T.ptx instead")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    # Probing provokes many thousands of errors, and a native backtrace for each would take minutes.
    os.environ["TVM_TRACEBACK_LIMIT"] = "0"
    with redirect_stdout(sys.stderr):
        tvm = lookup("tvm")
        if tvm is None:
            print(f"{sys.executable} cannot import tvm")
            return 1
        data = {
            "version": ".".join(tvm.__version__.split(".")[:2]),
            **(ptx_table() if options.ptx else _catalog()),
        }
    sys.stdout.write(_one_entry_a_line(data))
    return 0


def _catalog() -> dict[str, Any]:
    walk = Walk()
    data = walk.run()
    add_behaviour(walk.objects, data["entries"])
    return data


def _one_entry_a_line(data: dict[str, Any]) -> str:
    sections = []
    for title, section in data.items():
        if isinstance(section, dict):
            lines = (f"{json.dumps(key)}: {json.dumps(value)}" for key, value in sorted(section.items()))
            text = "{\n" + ",\n".join(lines) + "\n}"
        else:
            text = json.dumps(section)
        sections.append(f"{json.dumps(title)}: {text}")
    return "{\n" + ",\n".join(sections) + "\n}\n"
