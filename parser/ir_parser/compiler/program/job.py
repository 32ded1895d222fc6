"""One job, in a process of its own: build the script, compile it, and send what came of that."""

from __future__ import annotations

import errno
import gc
import json
import linecache
import os
import re
import time
import traceback
from bdb import BdbQuit
from collections.abc import Callable
from pathlib import Path

from . import cuda
from .building import SliceRunner, lines_in
from .drivers.base import Driver, is_private
from .messages import ASSEMBLING, BUILDING, COMPILING, JobReport, JobRequest, NoVerdict, Raised, Rejected
from .passes import PassRecorder

_LONGEST_TEXT = 200_000
_READS_INVOCATION = re.compile(r"\b(?:argv\b|environ\b|getenv\(|parse_(?:known_)?args\()")


def run(driver: Driver, request: JobRequest, send: Callable[[JobReport], None], folder: Path) -> None:
    send({"stage": BUILDING})
    try:
        driver.target = json.loads(request["target"]) if request["target"] else None
        gc.disable()  # Collections would double the time that it takes to parse a long file.
        builder = SliceRunner(driver, request, send)
        gc.freeze()
        gc.enable()
        builder.build()
        os.chdir(folder)  # The slice may have moved into the workspace, where a compiler must not write.
        if request["is_step"]:
            send({"states": builder.scripts})
        else:
            _compile(driver, builder.scripts[0], builder.seconds, request, send)
    except BaseException as error:
        raised = describe(error, request["path"])
        if problem := _problem(error, raised, request["path"]):
            send({"problem": problem, "details": "" if isinstance(error, NoVerdict) else raised["traceback"]})
        else:
            send({"raised": raised})
    send({"is_complete": True})


def _compile(
    driver: Driver,
    script: object,
    building_seconds: float,
    request: JobRequest,
    send: Callable[[JobReport], None],
) -> None:
    module = driver.module_of(script)
    if request["may_publish"] and is_private(module):
        module = driver.published(module)
        send({"notes": ["It is private, so it was made public in order to be compiled."]})
    target = driver.choose_target(script, module)
    send({"stage": COMPILING, "target": json.dumps(target), "hint": driver.hint(module, target)})
    recorder, start = PassRecorder(module, send), time.monotonic() - building_seconds
    try:
        generated = driver.compile(module, target, recorder)
        send({"compiler_seconds": time.monotonic() - start})
    finally:
        send(recorder.report(request["wants_passes"]))
        send({"layouts": driver.layouts(recorder)})
    send(generated)
    if request["wants_assembly"] and generated["source_language"] == "cuda":
        send({"stage": ASSEMBLING, "current_pass": None})
        send(cuda.assemble(generated, driver.arch(target), driver.nvcc(), driver.nvcc_options()))


def describe(error: BaseException, path: str) -> Raised:
    return {
        "kind": type(error).__name__,
        "message": str(error)[:_LONGEST_TEXT],
        "traceback": "".join(traceback.format_exception(error))[-_LONGEST_TEXT:],
        "lines": lines_in(error, path),
    }


def _problem(error: BaseException, raised: Raised, path: str) -> str | None:
    """Return why an exception is no verdict on the script, if it is none."""
    place = f"line {raised['lines'][-1]}" if raised["lines"] else "its code"
    if isinstance(error, NoVerdict):
        return str(error)
    if raised["lines"] and _READS_INVOCATION.search(linecache.getline(path, raised["lines"][-1])):
        return f"{place} needs an argument or an environment variable; give that value in a `let` comment"
    if isinstance(error, SystemExit):
        return f"{place} called `sys.exit`" + (f": {error.code}" if isinstance(error.code, str) else "")
    if isinstance(error, KeyboardInterrupt):
        return f"{place} was interrupted"
    if isinstance(error, EOFError | BdbQuit):
        return f"{place} waited for input, and there is none"
    if isinstance(error, MemoryError) or "std::bad_alloc" in raised["message"]:
        return "it ran out of the memory that a job may use"
    # An error that has passed through the compiler's C++ keeps only its words.
    if absent := re.match(r"No module named '([\w.]+)'", raised["message"]):
        return f"{place} imports `{absent[1]}`, which this interpreter does not have"
    if isinstance(error, OSError) and error.errno == errno.EFBIG:
        return f"{place} printed or wrote more than a job may"
    if isinstance(error, FileNotFoundError) and not Path(str(error.filename or "/")).is_absolute():
        return f"{place} looks for `{error.filename}` in the job's empty folder; start the path at `__file__`"
    if isinstance(error, OSError):
        return f"{place} failed outside the compiler: {error}"
    if cuda.asks_for_device(error):
        return f"{place} asks for a GPU, and none can be used; give that value in a `let` comment"
    *_, (innermost, _) = traceback.walk_tb(error.__traceback__)
    if innermost.f_globals.get("__name__", "").startswith(__package__) and not isinstance(
        error, Rejected | SyntaxError
    ):
        return f"ir-lsp could not drive the compiler: {raised['kind']}: {error}"
    return None
