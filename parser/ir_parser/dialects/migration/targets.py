"""Targets written as a command line, such as "llvm -mcpu=skylake", which TVM no longer reads."""

from __future__ import annotations

import ast
import json
import re

from ir_parser.diagnostics.findings import Finding, PendingFix
from ir_parser.dialects.migration.rules import OLD_SPELLING
from ir_parser.ir.span import Span
from ir_parser.script.binder import Arguments
from ir_parser.script.parser import Parser

_OPTION = re.compile(r"--?([\w-]+)=([^\s'\"\\]+)")
_LISTS = frozenset(["cl-opt", "keys", "libs", "mattr"])


def report_command_lines(parser: Parser, arguments: Arguments) -> None:
    for value, span in (*arguments.positional, *arguments.keywords.values()):
        if isinstance(value, str) and " " in value and not value.lstrip().startswith("{"):
            finding = command_line(value, span)
            parser.report(finding.rule, finding.message, span, fix=finding.fix)


def command_line(line: str, span: Span) -> Finding:
    configuration = _configuration(line) if isinstance(span.node, ast.Constant) else None
    fix = PendingFix("Write the target as a dict", ((span, configuration),)) if configuration else None
    message = 'TVM no longer reads options in a target\'s string; use a dict such as {"kind": "llvm"}'
    return Finding(OLD_SPELLING, message, span, fix=fix)


def _configuration(line: str) -> str | None:
    """Return the source of the equivalent dict. A tag, a bare flag or quoting has no sure equivalent."""
    kind, *words = line.split() or [""]
    options = [option for word in words if (option := _OPTION.fullmatch(word))]
    if not kind.isidentifier() or len(options) != len(words):
        return None
    configuration: dict[str, object] = {"kind": kind}
    for key, value in (option.groups() for option in options):
        configuration[key] = value.split(",") if key in _LISTS else int(value) if value.isdecimal() else value
    return json.dumps(configuration)
