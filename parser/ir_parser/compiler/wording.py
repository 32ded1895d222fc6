"""Finds the readable sentence in a compiler's error, and the warnings in its output."""

from __future__ import annotations

import re
import signal

from ir_parser.compiler.program.messages import JobReport, Raised

_LONGEST = 300
_PREAMBLE = re.compile(
    r"^(?:\w*[eE]rror ?: *|ptxas +error +: *|\S+\(\d+\): error: *|\[[\d:]+\] \S*: *"
    r"|Check failed: .*?(?: is false| vs\. [^:]*\)) ?: +(?=\S))+"
)
_APPENDIX = re.compile(r"\n\s*(?:Error in pass:|Location \(TVMScript\)|Stack trace:|--> ).*", re.DOTALL)
_OPERATOR = re.compile(r'ir\.Op\(span=.*?name="([\w.]+)".*?support_level=\d+\)')
_SENTENCE_END = re.compile(r"(?<!\bvs)(?<!\be\.g)(?<!\bi\.e)\.\s+(?=[A-Z])")
_REFUSAL = re.compile(r"\| (?:rejected: (?:\w+ — )?|exception — \w+: )(.*?)\s*\|$", re.MULTILINE)
_WARNING = re.compile(
    r"^(?:\[[\d:]+\] \S*: Warning: (?P<native>.*(?:\n[ \t]+\S.*)*)"
    r"|.*\[\w+:[\w.]+:WARNING\](?: \(\S+\))?: (?P<logged>.*)"
    r"|(?P<python>\S.*:\d+: \w*Warning: .*))",
    re.MULTILINE,
)
_PYTHON_WARNING = re.compile(r"(.*):(\d+): \w*Warning: (.*)")
_CRASH_FRAME = re.compile(r'^  File "(.*)", line (\d+) in ', re.MULTILINE)


def explanation(raised: Raised) -> str:
    """Return an error's own words, without the printed module or the stack that follows them."""
    return _OPERATOR.sub(r"`\1`", _APPENDIX.sub("", raised["message"])).strip()


def headline(raised: Raised) -> str:
    lines = [line.strip() for line in explanation(raised).splitlines() if line.strip()]
    if not lines:
        # A bare `assert` says nothing, and its condition is the next best thing.
        code = [line.strip() for line in raised["traceback"].splitlines() if re.match(r"    +\w", line)]
        return _clipped(f"{raised['kind']} at `{code[-1]}`" if code else raised["kind"])
    first = _PREAMBLE.sub("", lines[0]) or " ".join(lines[1:2])
    if " " not in first and raised["traceback"]:
        return _clipped(f"{raised['kind']}: {first}")
    # Of a table of variants, most refuse only because they were not asked for.
    reasons = [reason for reason in _REFUSAL.findall(raised["message"]) if "explicit dispatch" not in reason]
    if reasons:
        return _clipped(f"{first}: {_SENTENCE_END.split(reasons[0])[0]}")
    # An error that wraps another gives advice first, and the cause on the next line.
    if lines[1:] and (cause := re.match(r"(?:\w+Error|Traceback): (.*)", lines[1])):
        return _clipped(f"{_SENTENCE_END.split(first)[0]}: {_PREAMBLE.sub('', cause[1]).rstrip('.')}")
    if "Offending call:" in lines[:-1]:
        call = lines[lines.index("Offending call:") + 1]
        return _clipped(f"{_SENTENCE_END.split(first)[0]}: `{call.partition('(')[0]}`")
    sentence, *rest = _SENTENCE_END.split(first)
    if lines[1:] and not rest and (first.endswith(":") or (len(lines) == 2 and not first.endswith("."))):
        return _clipped(f"{first.rstrip(':')}: {lines[1]}")
    expectation = [f". {rest[0]}"] if rest and rest[0].startswith("Expected") else []
    return _clipped("".join((sentence, *expectation)).rstrip(".: "))


def crash(outcome: JobReport, path: str) -> Raised:
    """Describe the death of a job as if it were an exception."""
    status, log = outcome["status"], outcome["log"]
    how = signal.strsignal(-status) if status < 0 else f"exit status {status}"
    return {"kind": "Crash", "message": str(how), "traceback": "", "lines": last_stack(log, path)}


def last_stack(log: str, path: str) -> list[int]:
    """Return the lines of the file at which a job stood when it was stopped, outermost first."""
    return [int(line) for file, line in reversed(_CRASH_FRAME.findall(log)) if file == path]


def warnings(outcome: JobReport, path: str) -> list[tuple[str, int | None]]:
    """Return each distinct warning, with its line in the file if it names one."""
    found: dict[str, int | None] = dict.fromkeys(outcome.get("warnings", ()))
    for match in _WARNING.finditer(outcome["log"]):
        if python := match["python"] and _PYTHON_WARNING.fullmatch(match["python"]):
            # Python's warnings about a library's own code are not the author's to mend.
            if python[1] == path:
                found[_clipped(python[3])] = int(python[2])
        else:
            found[_clipped(" ".join(match[match.lastgroup or 0].split()))] = named_line(match[0], path)
    return list(found.items())


def named_line(message: str, path: str) -> int | None:
    """Return the line of the file that a message points at, counted from 1."""
    match = re.search(rf"{re.escape(path)}:(\d+)", message)
    return int(match[1]) if match else None


def _clipped(text: str) -> str:
    return text if len(text) <= _LONGEST else text[: _LONGEST - 1] + "…"
