"""The texts that can be shown of a compilation: its source, IR, passes, resources, layouts and log."""

from __future__ import annotations

import difflib
import re
from pathlib import Path
from typing import NamedTuple

from ir_lsp.features.compiler import layouts, picture
from ir_parser.queries.compiler import Compilation, KernelResources, cache_folder
from ir_parser.queries.documents import count, did_you_mean

SHOWN = ("source", "ir", "passes", "diff", "resources", "layouts", "picture", "log")
_SUFFIXES = {
    "cuda": "cu",
    "c": "c",
    "llvm": "ll",
    "python": "py",
    "diff": "diff",
    "svg": "svg",
    "text": "txt",
}


class Output(NamedTuple):
    name: str
    language: str
    text: str


class Change(NamedTuple):
    """The IR around a pass that changed it, or around the step of a schedule."""

    name: str
    before: str
    after: str

    @property
    def diff(self) -> str:
        before, after = self.before.splitlines(), self.after.splitlines()
        return "\n".join(
            difflib.unified_diff(before, after, f"before {self.name}", f"after {self.name}", lineterm="")
        )


class NothingToShow(Exception):
    """The message says why, as a clause."""


def needs_passes(show: str | None, after: str | None) -> bool:
    return show in ("passes", "diff") or after is not None


def needs_assembly(show: str | None) -> bool:
    return show in (None, "resources", "log")


def output(compilation: Compilation, show: str, after: str | None = None) -> Output:
    """Return what `show` names. Raise `NothingToShow` if the compiler did not come that far."""
    outcome, name = compilation.outcome, compilation.subject.name
    if show == "log":
        raised = outcome.get("raised")
        parts = [compilation.summary, *outcome.get("notes", ()), outcome.get("details"), outcome.get("log")]
        parts.insert(1, raised and (raised["traceback"] or raised["message"]))
        return Output(f"{name}.log", "text", "\n\n".join(part.rstrip() for part in parts if part))
    if show == "source" and outcome.get("source"):
        return Output(name, outcome["source_language"], outcome["source"])
    if show == "ir" and outcome.get("states"):
        return Output(
            f"{name}.ir", "python", _pass(compilation, after).after if after else outcome["states"][-1]
        )
    if show == "diff" and outcome.get("states"):
        chosen = [_pass(compilation, after)] if after else changes(compilation)
        return Output(name, "diff", "\n".join(change.diff for change in chosen))
    if show == "passes" and outcome.get("passes"):
        return Output(f"{name}.passes", "text", "\n".join(map(_pass_line, changes(compilation))))
    if show == "resources" and outcome.get("resources"):
        lines = (f"{kernel['name']}: {resources_in_words(kernel)}" for kernel in outcome["resources"])
        return Output(f"{name}.resources", "text", "\n".join(lines))
    if show == "layouts" and outcome.get("layouts"):
        return Output(f"{name}.layouts", "text", "\n\n".join(map(layouts.text_grid, outcome["layouts"])))
    if show == "picture" and outcome.get("layouts"):
        return Output(f"{name}.layouts", "svg", picture.svg(outcome["layouts"]))
    lacking = {
        "resources": "no GPU kernel",
        "layouts": "no inferred layouts",
        "picture": "no inferred layouts",
    }
    reason = f"has {lacking.get(show, f'no {show}')}" if compilation.is_accepted else "did not come that far"
    raise NothingToShow(f"`{name}` {reason}")


def write_read_only(shown: Output) -> Path:
    """Write an output to the cache folder, for an editor that can open only files."""
    folder = cache_folder() / "outputs"
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"{re.sub(r'[^A-Za-z0-9_.]', '_', shown.name)[-100:]}.{_SUFFIXES[shown.language]}"
    path.unlink(missing_ok=True)
    path.write_text(shown.text + "\n", encoding="utf-8", errors="backslashreplace")
    path.chmod(0o444)
    return path


def changes(compilation: Compilation) -> list[Change]:
    states = compilation.outcome.get("states", [])
    if compilation.subject.is_step:
        return [Change(compilation.subject.name, *states)] if states else []
    return [change for change in _passes(compilation) if change.before != change.after]


def _passes(compilation: Compilation) -> list[Change]:
    states, passes = compilation.outcome.get("states", []), compilation.outcome.get("passes", [])
    return [Change(item["name"], states[item["before"]], states[item["after"]]) for item in passes]


def _pass(compilation: Compilation, wanted: str) -> Change:
    passes = {change.name: change for change in _passes(compilation)}
    name = wanted.rpartition(".")[2].removesuffix("#1")
    if name not in passes:
        advice = str(did_you_mean(name, passes)) or "; `--show passes` lists some"
        raise NothingToShow(f"no pass `{wanted}` ran on `{compilation.subject.name}`{advice}")
    return passes[name]


def _pass_line(change: Change) -> str:
    marks = [line[:1] for line in change.diff.splitlines()[2:]]
    return f"{change.name:40} +{marks.count('+')} -{marks.count('-')}"


def resources_in_words(kernel: KernelResources) -> str:
    parts = [count(kernel["threads"], "thread")] if "threads" in kernel else []
    shared = kernel.get("shared_bytes")
    parts.append(
        "a varying amount of shared memory" if shared is None else f"{shared:,} bytes of shared memory"
    )
    if "registers" in kernel:
        spilled = kernel["spilled_bytes"]
        parts += [
            count(kernel["registers"], "register"),
            f"{spilled:,} bytes spilled" if spilled else "no spills",
        ]
    return ", ".join(parts)
