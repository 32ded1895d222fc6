"""Parses the command line. Each command imports its own modules, so that the others start quickly."""

import argparse
import gc
import os
import sys
from collections.abc import Callable, Sequence
from importlib import import_module
from pathlib import Path

from ir_lsp import __version__
from ir_lsp.lazy_dataclasses import compile_methods_on_first_call

# What a shell reports for a process that SIGINT or SIGPIPE ended.
_INTERRUPTED = 130
_PIPE_CLOSED = 141

_SHOWN = ("source", "ir", "passes", "diff", "resources", "layouts", "log")
_FORMATS = ("text", "json", "github", "sarif")
"""Each format has a module of that name in `reports`, with a function `report`."""


def main(arguments: Sequence[str] | None = None) -> int:
    # Syntax trees are many objects and little garbage: the default threshold doubles the time of a parse.
    gc.set_threshold(50_000)
    # numpy would start a thread for each core in each process, for linear algebra that we never do.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    compile_methods_on_first_call()
    try:
        code = _run(arguments)
        sys.stdout.flush()
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:
        # Python flushes once more as it exits, and would complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _PIPE_CLOSED
    return code


def _run(arguments: Sequence[str] | None) -> int:
    if list(sys.argv[1:] if arguments is None else arguments) == ["--stdio"]:
        _serve(None)  # An editor is waiting, and the parser of all the commands is slow to build.
    parser = argparse.ArgumentParser(
        prog="ir-lsp", description="A language server and checker for TVMScript."
    )
    parser.add_argument("--stdio", action="store_true", help="serve an editor over standard input and output")
    parser.add_argument(
        "--clientProcessId", type=_process_id, metavar="PID", help="with --stdio: end when this process ends"
    )
    parser.add_argument("--version", action="store_true", help="print the version")
    commands = parser.add_subparsers(dest="command", title="commands")
    checker = _add_check(commands.add_parser)
    explainer = commands.add_parser(
        "explain", help="explain a rule", description="Say what a rule reports, with an example."
    )
    explainer.add_argument("code", nargs="?", metavar="CODE", help="default: list every rule")
    _add_path_commands(commands.add_parser)
    compiler = _add_compile(commands.add_parser)
    options, rest = parser.parse_known_args(arguments)
    if options.command == "locate" and options.path is None and rest and not rest[0].startswith("--"):
        # argparse gives up on an optional positional argument at the first option.
        options.path = rest.pop(0)
    if rest:
        parser.error(f"unrecognized arguments: {' '.join(rest)}")

    if options.version:
        print("ir-lsp", __version__)
        return 0
    if options.stdio == bool(options.command):
        parser.error("give either --stdio or a command")
    if options.stdio:
        _serve(options.clientProcessId)

    if options.command in ("locate", "diff"):
        return _run_path_command(options)

    if options.command == "compile":
        return _run_compile(options, compiler)

    if options.command == "explain":
        from ir_lsp.cli.commands.explain import explain

        return explain(options.code)

    if options.diff and options.format != "text":
        checker.error(f"--diff prints a patch, and cannot be combined with --format {options.format}")
    return _run_check(options)


def _serve(editor_process: int | None) -> None:
    gc.disable()  # Until the server's modules are loaded.
    # asyncio loads OpenSSL if it can, and the server opens no connection.
    sys.modules.setdefault("ssl", None)  # type: ignore[arg-type]
    from ir_lsp.protocol.transport.stdio import serve

    serve(__version__, editor_process)


def _add_check(add: Callable[..., argparse.ArgumentParser]) -> argparse.ArgumentParser:
    checker = add(
        "check",
        help="report the mistakes in files and folders",
        description="Report the mistakes in TVMScript, TileLang and MLIR's affine maps. Nothing is run.",
        epilog="Exit codes: 0 no errors, 1 errors, 2 misuse or something could not be checked.",
    )
    checker.add_argument(
        "paths",
        nargs="+",
        type=Path,
        metavar="PATH",
        help="a folder of .py, .ipynb and .mlir files, or one such file or Markdown file",
    )
    checker.add_argument("--format", choices=_FORMATS, default="text", help="default: text")
    checker.add_argument("--strict", action="store_true", help="fail on warnings too")
    checker.add_argument("--hints", action="store_true", help="show hints, such as unused variables")
    checker.add_argument(
        "--verbose", action="store_true", help="list the scripts that were not checked in full, and say why"
    )
    checker.add_argument(
        "--jobs", type=_jobs, metavar="N", help="processes to use; default: one for each core"
    )
    checker.add_argument("--no-cache", action="store_true", help="neither use nor keep earlier results")
    _add_release_options(checker)
    checker.add_argument("--target", type=_target, help="override the target setting")
    migration = checker.add_mutually_exclusive_group()
    migration.add_argument(
        "--fix", action="store_true", help="migrate the files to the newest TVM, or to --tvm-version"
    )
    migration.add_argument("--diff", action="store_true", help="print what --fix would change")
    return checker


def _run_check(given: argparse.Namespace) -> int:
    # Nearly all that an analysis makes lives until it ends, so to collect sooner only doubles the time.
    gc.disable()
    from ir_lsp.cli.commands.check import Options, check, exit_code
    from ir_lsp.cli.reports.text import report_after_diff

    hints = given.hints or given.format == "json"
    options = Options(
        given.tvm_version,
        given.python,
        given.fix,
        given.diff,
        given.strict,
        hints,
        given.jobs,
        given.target,
        not given.no_cache,
        given.verbose,
    )
    results = check(given.paths, options)
    report = report_after_diff if given.diff else import_module(f"ir_lsp.cli.reports.{given.format}").report
    report(results)
    gc.freeze()  # Python would take every tree apart as it exits.
    return exit_code(results, options)


def _add_compile(add: Callable[..., argparse.ArgumentParser]) -> argparse.ArgumentParser:
    compiler = add(
        "compile",
        help="run your own compiler on a file's scripts",
        description="Compile scripts with your own TVM or TileLang, with no GPU. This RUNS the statements "
        "that each script depends on, imports included.",
        epilog="Exit codes: 0 all compiled, 1 one was rejected, 2 misuse or one could not be compiled.",
    )
    compiler.add_argument("script", metavar="FILE[::NAME]", help="a script by its name or line; default: all")
    compiler.add_argument("--python", metavar="INTERPRETER", help="whose compiler; default: the active one")
    compiler.add_argument("--target", type=_target, help="such as llvm, sm_80, or TVM's JSON")
    compiler.add_argument(
        "--format", choices=(*_FORMATS, "svg"), default="text", help="svg draws the layouts"
    )
    compiler.add_argument("--show", choices=_SHOWN, help="what to print of the result")
    compiler.add_argument("--after", metavar="PASS", help="the pass for --show ir or --show diff")
    compiler.add_argument("--strict", action="store_true", help="fail on warnings too")
    compiler.add_argument("--timeout", type=_seconds, metavar="SECONDS", help="for each script; default: 120")
    return compiler


def _run_compile(given: argparse.Namespace, parser: argparse.ArgumentParser) -> int:
    if given.after and given.show not in (None, "ir", "diff"):
        parser.error("--after goes with --show ir or --show diff")
    if given.format == "svg" and given.show != "layouts":
        parser.error("--format svg goes with --show layouts")
    if given.show and given.format in ("github", "sarif"):
        parser.error(f"--format {given.format} has no place for --show")
    from ir_lsp.cli.commands.compile import CompileArguments, compile_file
    from ir_lsp.cli.scripts import Misuse
    from ir_lsp.cli.terminal import complain

    try:
        return compile_file(CompileArguments(*(getattr(given, name) for name in CompileArguments._fields)))
    except Misuse as error:
        complain("error", str(error))
        return 2


def _add_release_options(command: argparse.ArgumentParser) -> None:
    command.add_argument(
        "--tvm-version", type=_tvm_version, metavar="VERSION", help="override the tvmVersion setting"
    )
    command.add_argument(
        "--python", metavar="INTERPRETER", help="whose TVM `auto` means; default: the active one"
    )


def _add_path_commands(add: Callable[..., argparse.ArgumentParser]) -> None:
    locator = add(
        "locate",
        help="find the source of an object path in TVM's error",
        description="Show where an object path, such as '<root>.body.seq[2]', leads in a file.",
        epilog="Exit codes: 0 every path was found, 1 one was not, 2 misuse or a malformed path.",
    )
    locator.add_argument("file", type=Path, metavar="FILE")
    locator.add_argument(
        "path", nargs="?", metavar="PATH", help="default: each path in an error or log on standard input"
    )
    locator.add_argument(
        "--script", metavar="NAME", help="a script, a test that holds scripts, a map's alias, or a line"
    )
    differ = add(
        "diff",
        help="show the first structural difference between two scripts",
        description="Compare two scripts as tvm.ir.assert_structural_equal would, without running them.",
        epilog="Exit codes: 0 equal, 1 different, 2 misuse, 3 undecided.",
    )
    differ.add_argument("left", metavar="FILE::SCRIPT", help="a script by its name or line")
    differ.add_argument("right", metavar="FILE::SCRIPT", help="the one to compare it with")
    for command in (locator, differ):
        _add_release_options(command)


def _run_path_command(options: argparse.Namespace) -> int:
    from ir_lsp.cli.commands.diff import diff
    from ir_lsp.cli.commands.locate import locate
    from ir_lsp.cli.scripts import Misuse, ScriptReader
    from ir_lsp.cli.terminal import complain

    reader = ScriptReader(options.tvm_version, options.python)
    try:
        if options.command == "diff":
            return diff(options.left, options.right, reader)
        return locate(options.file, options.path, options.script, reader)
    except Misuse as error:
        complain("error", str(error))
        return 2


def _tvm_version(value: str) -> str:
    from ir_lsp.settings import TVM_VERSIONS_IN_WORDS, is_tvm_version

    if not is_tvm_version(value):
        raise argparse.ArgumentTypeError(f"must be {TVM_VERSIONS_IN_WORDS}, not {value!r}")
    return value


def _target(value: str) -> str:
    from ir_parser.queries.packages import Target

    try:
        return str(Target.parse(value))
    except ValueError as error:
        raise argparse.ArgumentTypeError(f"{value!r} {error}") from None


def _seconds(value: str) -> int:
    if not (value.isdecimal() and 0 < int(value) <= 86_400):
        raise argparse.ArgumentTypeError(f"must be a whole number from 1 to 86400, not {value!r}")
    return int(value)


def _jobs(value: str) -> int:
    if not (value.isdecimal() and int(value)):
        raise argparse.ArgumentTypeError(f"must be a positive number, not {value!r}")
    return int(value)


def _process_id(value: str) -> int:
    if not (value.isdecimal() and int(value) < 2**31):
        raise argparse.ArgumentTypeError(f"must be the number of a process, not {value!r}")
    return int(value)
