"""The rules of modules, and those that hold for every kind of function in one."""

from __future__ import annotations

from ir_parser.diagnostics.findings import Rule

MODULE_MEMBER = Rule(
    "module-member",
    "A module holds something other than decorated functions with distinct names, "
    "or an `@I.pyfunc` without deriving from `BasePyModule`.",
    "@I.ir_module\nclass Module:\n    def helper(x):\n        return x",
)
UNBOUND_VARIABLE = Rule(
    "unbound-variable",
    "A variable or buffer is used where nothing in the IR defines it. `check_well_formed=False` allows this.",
    "m = T.int32()\nB[0] = m",
)
