"""`ir-lsp explain`, and the same account of a rule in Markdown, for the reference page and SARIF."""

import shutil
import sys
import textwrap

from ir_lsp.cli.terminal import complain, paint, tolerate_any_character
from ir_parser.queries.documents import RULES, Rule, did_you_mean, example_program

_WIDEST = 100


def explain(code: str | None) -> int:
    """Explain one rule, or list them all."""
    tolerate_any_character()
    if code is None:
        _list()
    elif code in RULES:
        _describe(RULES[code])
    else:
        advice = str(did_you_mean(code, RULES)) or "; `ir-lsp explain` lists them"
        complain("error", f"there is no rule `{code}`{advice}")
        return 2
    return 0


def summary(rule: Rule) -> str:
    first, stop, _ = rule.explanation.partition(". ")
    return first + stop.strip()


def markdown(rule: Rule) -> str:
    level = rule.severity.capitalize() + ("" if rule.enabled else ", off by default")
    return f"{level}. {rule.explanation}\n\n```{rule.language}\n{rule.example.rstrip()}\n```\n"


def _list() -> None:
    width = max(map(len, RULES))
    for code, rule in sorted(RULES.items()):
        print(f"{code:{width}}  {rule.severity if rule.enabled else 'off':11}  {summary(rule)}")


def _describe(rule: Rule) -> None:
    code, width = rule.code, min(shutil.get_terminal_size().columns, _WIDEST)
    comment = "#" if rule.language == "python" else "//"
    verb, level = ("off", "off") if rule.enabled else ("on", rule.severity)
    paragraphs = (
        paint(f"{rule.severity}[{code}]", rule.severity, sys.stdout)
        + ("" if rule.enabled else ", off by default"),
        textwrap.fill(rule.explanation, width, break_on_hyphens=False),
        "This breaks it:",
        textwrap.indent(example_program(rule).rstrip(), "    "),
        f"To silence it on one line, end that with `{comment} ir-lsp: ignore[{code}]`.\n"
        f'To turn it {verb}, put `{code} = "{level}"` under `[tool.ir-lsp.rules]` in pyproject.toml.',
    )
    print(*paragraphs, sep="\n\n")
