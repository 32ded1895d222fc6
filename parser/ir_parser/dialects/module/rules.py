"""The rules of modules."""

from __future__ import annotations

from ir_parser.script.findings import Rule

MODULE_MEMBER = Rule(
    "module-member",
    "A module holds something other than decorated functions with distinct names, "
    "or an `@I.pyfunc` without deriving from `BasePyModule`.",
    "@I.ir_module\nclass Module:\n    def helper(x):\n        return x",
)
