"""The command line, and the layout of its output."""

from __future__ import annotations

import json
import sys
import warnings
from contextlib import redirect_stdout
from typing import Any

from .installed import lookup
from .names import Walk


def main() -> int:
    warnings.simplefilter("ignore")
    with redirect_stdout(sys.stderr):
        tvm = lookup("tvm")
        if tvm is None:
            print(f"{sys.executable} cannot import tvm")
            return 1
        data = {"version": ".".join(tvm.__version__.split(".")[:2]), **Walk().run()}
    sys.stdout.write(_one_entry_a_line(data))
    return 0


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
