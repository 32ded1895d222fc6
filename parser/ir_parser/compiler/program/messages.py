"""What ir-lsp and this program say to each other, as lines of JSON. Line numbers count from 1."""

from __future__ import annotations

from typing import TypedDict


class JobRequest(TypedDict):
    path: str
    source: str
    line: int
    """The first line of the script, decorators included, or of the schedule's step."""
    is_step: bool
    is_printed: bool
    """Whether the text is TVM's own print, whose annotations Python must not evaluate."""
    stated: dict[str, str]
    """The source of each value that a `let` comment gives."""
    examples: dict[str, tuple[str, str]]
    """The source and the origin of each value to use where the file's own is not computed."""
    target: str | None
    """In JSON. None leaves the choice to the driver."""
    keywords: dict[str, str]
    """The source of each keyword of the file's own compile call."""
    may_publish: bool
    """Whether a script with only private functions may be given an entry point."""
    roots: list[str]
    unsaved: dict[str, str]
    """The texts of other open files, by path."""
    wants_passes: bool
    wants_assembly: bool
    seconds: float


class Raised(TypedDict):
    """An exception, as far as another process needs it."""

    kind: str
    message: str
    traceback: str
    lines: list[int]
    """The lines of the user's file in the traceback, outermost first."""


class PassChange(TypedDict):
    name: str
    before: int
    after: int
    """Both are indices into `states`. They are equal if the pass changed nothing."""


class KernelResources(TypedDict, total=False):
    name: str
    threads: int
    shared_bytes: int
    registers: int
    spilled_bytes: int


class BufferLayout(TypedDict):
    """Where the elements of a buffer's last two dimensions are, at index 0 of the others."""

    name: str
    line: int | None
    shape: list[int]
    dtype: str
    bits: int
    rows: int
    columns: int
    """The part that is listed, which is less than the shape for a very large buffer."""
    threads: list[int] | None
    """The first thread that holds each element, row by row. None for shared memory."""
    offsets: list[int]
    """Each element's index in its thread's registers, or in shared memory."""
    thread_count: int
    per_thread: int
    copies: int
    formula: str


class JobReport(TypedDict, total=False):
    """What is known of a job. The program sends it in parts, so that a crash loses none that came before."""

    version: str
    stage: str
    """One of the stages below."""
    current_pass: str | None
    examples: list[list[str]]
    """The name, the value and the origin of each example value."""
    target: str
    problem: str
    """Why there is no verdict, as a clause."""
    details: str
    raised: Raised
    hint: str
    """A likely cause, should the compiler reject the script."""
    warnings: list[str]
    notes: list[str]
    source: str
    source_language: str
    states: list[str]
    """The printed IR. The last one is the furthest that lowering came."""
    passes: list[PassChange]
    resources: list[KernelResources]
    layouts: list[BufferLayout]
    compiler_seconds: float
    is_complete: bool
    status: int
    """The job's exit status, or the negated signal. The supervisor sends it last."""
    log: str


IMPORTING, BUILDING, COMPILING, ASSEMBLING = "importing", "building", "compiling", "assembling"
CANCEL = "cancel"


class NoVerdict(Exception):
    """The compiler cannot be asked. The message is a clause that says why."""


class Rejected(Exception):
    """A step that this program takes in the compiler's place has rejected the script."""

    def __init__(self, message: str, line: int | None = None) -> None:
        super().__init__(message)
        self.line = line


class MissingValues(NoVerdict):
    def __init__(self, names: list[str]) -> None:
        listed, comment = ", ".join(f"`{name}`" for name in names), ", ".join(f"{n}=..." for n in names)
        super().__init__(f"it needs example values for {listed}; add the comment `# ir-lsp: let {comment}`")
