"""Prints docs/rules.md from the table of rules."""

from ir_lsp.cli.commands.explain import markdown
from ir_parser.workspace.language import EXAMPLE_IMPORTS, EXAMPLE_KERNEL, RULES

_INTRODUCTION = f"""\
# Rules

<!-- Written by tools/rule_reference.py. Edit the rule's declaration, then run that again. -->

A rule's code is stable: use it in the `rules` [setting](settings.md), in `# ir-lsp: ignore[code]` and in
`ir-lsp explain CODE`. The wording of messages is not. To turn on a rule that is off, give it a level.

An **error** is code that TVM, TileLang or MLIR rejects. It shows as a **warning** where it stands in a branch
that may never be parsed, because the branch's condition is a Python value that cannot be known.

A Python example that is not a whole function stands in this one:

```python
{EXAMPLE_IMPORTS}

{EXAMPLE_KERNEL}    ...
```
"""


def page() -> str:
    sections = (f"## `{code}`\n\n{markdown(rule)}" for code, rule in sorted(RULES.items()))
    return "\n".join((_INTRODUCTION, *sections))


if __name__ == "__main__":
    print(page(), end="")
