"""The rules for code that was written for another release."""

from ir_parser.diagnostics.findings import Rule
from ir_parser.diagnostics.model import Severity

OLD_SPELLING = Rule(
    "old-spelling",
    "A module, builtin or keyword was renamed or removed by the TVM release in use. "
    "`ir-lsp check --fix` rewrites those that have an equivalent.",
    'with T.block("b"):\n    B[0] = 0',
    textual=True,
    migration=True,
)
CHANGED_MEANING = Rule(
    "changed-meaning",
    "TVM still accepts a form from an older release, but now ignores it or takes it for something else. "
    "`ir-lsp check --fix` restores the meaning.",
    'T.func_attr({"tir.noalias": True})',
    Severity.WARNING,
    textual=True,
    migration=True,
)
