"""Prints docs/rules.md from the table of rules."""

from __future__ import annotations

import textwrap

from ir_parser.script.findings import Rule
from ir_parser.workspace import RULES

IMPORTS = """\
from tvm.script import ir as I
from tvm.script import relax as R
from tvm.script import tirx as T
"""
KERNEL = """\
@T.prim_func(s_tir=True)
def f(A: T.Buffer((8, 8), "float32"), B: T.Buffer((8,), "int32"), n: T.int32):
"""
_INTRODUCTION = f"""\
# Rules

<!-- Written by tools/rule_reference.py. Edit the rule's declaration, then run that again. -->

A rule's code is stable: use it in the `rules` [setting](settings.md) and in `# ir-lsp: ignore[code]`.
The wording of messages is not.

An **error** is code that TVM rejects. It shows as a **warning** where it stands in a branch that may never be
parsed, because the branch's condition is a Python value that cannot be known.

An example that is not a whole function stands in this one:

```python
{IMPORTS}

{KERNEL}    ...
```
"""


def program(rule: Rule) -> str:
    """Return a whole file that breaks the rule."""
    if rule.example.startswith(("from ", "import ")):
        return f"{rule.example}\n"
    if rule.example.startswith("@") and not rule.example.startswith("@T.inline"):
        return f"{IMPORTS}{rule.example}\n"
    return IMPORTS + KERNEL + textwrap.indent(rule.example, "    ") + "\n"


def page() -> str:
    sections = (
        f"## `{code}`\n\n{rule.severity.capitalize()}. {rule.explanation}\n\n```python\n{rule.example}\n```\n"
        for code, rule in sorted(RULES.items())
    )
    return "\n".join((_INTRODUCTION, *sections))


if __name__ == "__main__":
    print(page(), end="")
