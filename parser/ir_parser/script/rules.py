"""The rules that hold in every dialect."""

from __future__ import annotations

from ir_parser.diagnostics.findings import Rule
from ir_parser.diagnostics.model import Severity

SYNTAX = Rule("syntax", "A file that holds a script is not valid Python.", "A[0, 0] = (1.0 +")
UNDEFINED_NAME = Rule(
    "undefined-name",
    "A name is not bound here. Unlike in Python, a name ends with the loop, block or branch that bound it.",
    "for i in range(8):\n    B[i] = 0\nB[i] = 1",
    textual=True,
)
UNKNOWN_ATTRIBUTE = Rule(
    "unknown-attribute",
    "A namespace, module or value has no such member.",
    "B[0] = T.flordiv(n, 2)",
    textual=True,
)
ARGUMENTS = Rule(
    "arguments",
    "A call's arguments do not fit the parameters: one is missing, extra, repeated or misspelt.",
    'C = T.alloc_buffer((8,), scop="shared")',
    textual=True,
)
ARGUMENT_TYPE = Rule(
    "argument-type",
    "A value is of the wrong kind for its place, such as a buffer where a number is needed.",
    'C = T.alloc_buffer("float32", (8,))',
)
INVALID_OPERATION = Rule(
    "invalid-operation",
    "An operator, subscript or call cannot be applied to these values.",
    "B[0] = n[0]",
)
REDEFINITION = Rule(
    "redefinition",
    "A name is bound twice in one scope. An inner scope may shadow it, and a mutable scalar may be assigned.",
    "C = T.alloc_buffer((8,))\nC = T.alloc_buffer((4,))",
)
DUPLICATE_TARGET = Rule(
    "duplicate-target",
    "One assignment or loop names the same target twice.",
    "for i, i in T.grid(8, 8):\n    B[i] = 0",
    textual=True,
)
UNPACKING = Rule(
    "unpacking",
    "The number of names differs from the number of values.",
    "for i, j, k in T.grid(8, 8):\n    A[i, j] = 0.0",
)
UNSUPPORTED_SYNTAX = Rule(
    "unsupported-syntax",
    "The code is valid Python, but TVM's parser does not take it.",
    "assert n > 0",
    textual=True,
)
SCOPE_KIND = Rule(
    "scope-kind",
    "A `for` is given something that is not a loop, or a `with` something that opens no scope.",
    "for i in [0, 1]:\n    B[i] = 0",
)
DEPRECATED = Rule(
    "deprecated",
    "A builtin still works, but TVM has a newer spelling.",
    'm = T.var("int32")',
    Severity.HINT,
    textual=True,
)
LIMIT = Rule(
    "limit",
    "A script passed one of the analysis limits, so part of it is unchecked.",
    "@T.inline\ndef again():\n    again()\n\nagain()",
    Severity.INFORMATION,
)
UNREAD = Rule(
    "unread",
    "A function looks like a script, but ir-lsp cannot follow its decorator. Nothing in it is checked.",
    "from my_compiler import T\n\n@T.prim_func\ndef f(A: T.Buffer((8,))):\n    A[0] = 0.0",
    Severity.INFORMATION,
)
BAD_DIRECTIVE = Rule(
    "bad-directive",
    "An `# ir-lsp:` comment cannot be understood, and has no effect.",
    "B[0] = 0  # ir-lsp: ignore[undefined-nmae]",
    Severity.WARNING,
)
