"""The program that runs in the user's interpreter, and writes one JSON answer to standard output.

    locate          where TVM and TileLang are, without importing them
    survey PACKAGE  the version, names, signatures and documentation of `tvm` or `tvm_tirx`
    survey-tilelang the same for TileLang, and survey-tirx_kernels for TIRx-lite
    extract [ARGS]  what `extract` prints

It imports only the standard library and those, and must start on an older Python than ours. It expects to
lead its own process group, and standard output to be a file.
"""

from __future__ import annotations

import contextlib
import importlib
import importlib.util
import io
import json
import os
import signal
import sys
import threading
import traceback
import warnings
from pathlib import Path
from typing import Any

_HERE = Path(__file__).resolve().parent
_NICENESS = 15


def main() -> None:
    sys.path[:] = [entry for entry in sys.path if Path(entry).resolve() != _HERE]
    _end_with_parent()
    if hasattr(os, "nice"):
        os.nice(_NICENESS)
    warnings.simplefilter("ignore")
    # Whatever Python's start-up or TVM prints must stay out of the answer.
    sys.stdout.flush()
    output = os.fdopen(os.dup(1), "w", encoding="utf-8")
    os.dup2(2, 1)
    try:
        task = sys.argv.pop(1)
        tasks = {
            "locate": _locate,
            "survey": _survey,
            "survey-tilelang": _survey_tilelang,
            "survey-tirx_kernels": _survey_tirx_lite,
            "extract": _extract,
        }
        answer = tasks[task]()
        output.seek(0)
        output.truncate()
        json.dump(answer, output)
        output.flush()
    except BaseException:
        traceback.print_exc()
        sys.stderr.flush()
        os._exit(1)
    os._exit(0)  # TVM's threads and exit handlers could hang or crash.


def _end_with_parent() -> None:
    """Exit when standard input closes. A process watches it, since TVM may hold the GIL."""
    lifeline = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)

    def watch() -> None:
        os.read(lifeline, 1)
        with contextlib.suppress(OSError):
            Path.cwd().rmdir()
        if hasattr(os, "killpg"):
            os.killpg(0, signal.SIGKILL)
        os._exit(1)

    if not hasattr(os, "fork"):
        threading.Thread(target=watch, daemon=True).start()
    elif os.fork() == 0:
        watch()


def _locate() -> dict[str, Any]:
    specs = {
        name: importlib.util.find_spec(name)
        for name in ("tvm", "tvm_tirx", "tvm_ffi", "tilelang", "tirx_kernels")
    }
    # A mere folder called `tvm`, such as the root of a checkout, has no origin.
    return {"packages": {name: str(Path(s.origin).parent) for name, s in specs.items() if s and s.origin}}


def _survey() -> dict[str, Any]:
    name = sys.argv[1]
    package, successor = importlib.import_module(name), _extractor("tvm_tirx")
    is_successor = successor.has_language(name)
    if not is_successor:
        importlib.import_module(f"{name}.script")
    walk = successor.TirxWalk(name) if is_successor else _extractor("names").NamespaceWalk()
    catalog = {"package": name, **walk.run()}
    return {
        "version": str(package.__version__),
        "is_successor": is_successor,
        "has_tirx": _extractor("introspection").lookup(f"{name}.script.tirx") is not None,
        "catalog": catalog,
        "documentation": _documentation(walk.objects),
    }


def _survey_tilelang() -> dict[str, Any]:
    version = str(importlib.import_module("tilelang").__version__)
    walk = _extractor("tilelang").TileLangWalk()
    catalog = {"package": "tilelang", "version": version, **walk.run()}
    return {"version": version, "catalog": catalog, "documentation": _documentation(walk.objects)}


def _survey_tirx_lite() -> dict[str, Any]:
    importlib.import_module("tirx_kernels.tirx_lite")
    walk = _extractor("tirx_lite").TirxLiteWalk()
    catalog = walk.run()
    return {"version": catalog["version"], "catalog": catalog, "documentation": _documentation(walk.objects)}


def _documentation(objects: dict[str, Any]) -> Any:
    return _load("documentation", _HERE / "documentation.py").read(objects)


def _extract() -> Any:
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        if status := _extractor("command").main():
            sys.exit(status)
    return json.loads(printed.getvalue())


def _extractor(module: str) -> Any:
    _load("catalog_extract", _HERE.parent / "extract" / "__init__.py")
    return importlib.import_module(f"catalog_extract.{module}")


def _load(name: str, path: Path) -> Any:
    if name not in sys.modules:
        spec = importlib.util.spec_from_file_location(name, path)
        assert spec and spec.loader
        sys.modules[name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules[name])
    return sys.modules[name]


if __name__ == "__main__":
    main()
