"""The settings: what they are, where they come from, and which source wins."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from ir_lsp.gitignore import IgnorePatterns, is_pattern
from ir_parser.queries.basics import NEWEST, SUCCESSORS, VERSIONS, Severity, Target

if TYPE_CHECKING:
    from ir_parser.queries.documents import AnalysisOptions, InstalledCatalogs

SECTION = "ir-lsp"
PYPROJECT = "pyproject.toml"
TVM_VERSIONS = ("auto", *VERSIONS)
TVM_VERSIONS_IN_WORDS = f'"auto", "legacy", a release from "{VERSIONS[0]}" to "{NEWEST}", ' + " or ".join(
    f'"{version}"' for version in SUCCESSORS
)

INLAY_HINTS = ("types", "dtypes", "axes", "aliases", "layouts", "extents")

_NAMES = (
    "tvmVersion",
    "rules",
    "exclude",
    "python",
    "inlayHints",
    "sharedMemoryLimit",
    "target",
    "compileOnSave",
)
_LEVELS: dict[str, Severity | None] = {**{severity.value: severity for severity in Severity}, "off": None}

Report = Callable[[str], None]


@dataclass(frozen=True, slots=True)
class Settings:
    """The settings that apply to the files of one folder."""

    tvm_version: str
    rules: Mapping[str, Severity | None]
    """The severities that the user has set, by rule code. None turns a rule off."""
    python: str | None
    exclude: IgnorePatterns | None
    exclude_base: Path | None
    inlay_hints: frozenset[str]
    """The kinds of hint that are on."""
    shared_memory_limit: int | None
    """The bytes of shared memory that one TileLang kernel may use."""
    target: Target | None

    def analysis_options(self, installed: InstalledCatalogs) -> AnalysisOptions:
        """Return the options with which the server and every command analyse a file of this folder."""
        from ir_parser.queries.documents import AnalysisOptions

        return AnalysisOptions(self.tvm_version, installed, self.shared_memory_limit, self.rules, self.target)

    def excludes(self, path: Path, is_folder: bool = False) -> bool:
        if self.exclude is None or self.exclude_base is None:
            return False
        return self.exclude.covers(path.relative_to(self.exclude_base).parts, is_folder)


@dataclass(slots=True)
class _Layer:
    """The valid values of one source of settings. None means that a value is not set."""

    tvm_version: str | None = None
    rules: dict[str, Severity | None] = field(default_factory=dict)
    python: str | None = None
    exclude: IgnorePatterns | None = None
    inlay_hints: dict[str, bool] = field(default_factory=dict)
    shared_memory_limit: int | None = None
    target: Target | None = None
    compiles_on_save: bool | None = None


class Configuration:
    """The three sources of settings. Each distinct problem in them goes to `report` once."""

    def __init__(self, report: Report) -> None:
        self.roots: Sequence[Path] = ()
        """The workspace's folders, to which the editor's `exclude` is relative."""
        self._report = report
        self._reported: set[str] = set()
        self._options = _Layer()
        self._section = _Layer()
        self._projects: dict[Path, tuple[bytes, _Layer | None]] = {}

    def set_options(self, values: object) -> None:
        """Take the values given at start-up, which override a project's."""
        self._options = _parse(values, self._reporter("initializationOptions"))

    def set_section(self, values: object) -> bool:
        """Take the editor's configuration section, which overrides all else. Say whether it changed."""
        if values is None:
            return False
        earlier, self._section = self._section, _parse(values, self._reporter(f"{SECTION} settings"))
        return self._section != earlier

    def silent_copy(self) -> Configuration:
        """Return a copy that reports nothing, for use on another thread."""
        copy = Configuration(lambda _: None)
        copy.roots, copy._options, copy._section = self.roots, self._options, self._section
        return copy

    @property
    def python(self) -> str | None:
        """The interpreter, which holds for every folder since no project may name one."""
        return self._section.python or self._options.python or None

    @property
    def compiles_on_save(self) -> bool:
        """Whether saving runs the compiler. No project may decide that either."""
        layers = (self._section, self._options)
        return next((layer.compiles_on_save for layer in layers if layer.compiles_on_save is not None), False)

    def settings(self, folder: Path | None) -> Settings:
        """Return the settings in an absolute folder or, given None, for a document that is not a file."""
        folders = _upwards(folder)
        root = next((above for above, _ in folders if above in self.roots), None)
        projects = ((layer, above) for above, file in folders if (layer := self._project(file)))
        layers = (next(projects, (_Layer(), None)), (self._options, root), (self._section, root))

        tvm_version, rules, exclude, exclude_base, memory_limit = "auto", {}, None, None, None
        hints, target = dict.fromkeys(INLAY_HINTS, True), None
        for layer, base in layers:
            tvm_version = layer.tvm_version or tvm_version
            rules.update(layer.rules)
            hints.update(layer.inlay_hints)
            memory_limit = layer.shared_memory_limit or memory_limit
            target = layer.target or target
            if layer.exclude is not None:
                exclude, exclude_base = layer.exclude, base
        shown = frozenset(kind for kind, is_on in hints.items() if is_on)
        return Settings(tvm_version, rules, self.python, exclude, exclude_base, shown, memory_limit, target)

    def _project(self, path: Path) -> _Layer | None:
        # Read every time: it takes microseconds, and not every editor watches files for us.
        try:
            content = path.read_bytes()
        except (FileNotFoundError, NotADirectoryError, ValueError):
            return None
        except OSError as error:
            self._reporter(str(path))(f"cannot be read: {error.strerror}")
            return None
        if path not in self._projects or self._projects[path][0] != content:
            self._projects[path] = content, _parse_project(content, self._reporter(str(path)))
        return self._projects[path][1]

    def _reporter(self, source: str) -> Report:
        def report(problem: str) -> None:
            if (message := f"{source}: {problem}") not in self._reported:
                self._reported.add(message)
                self._report(message)

        return report


@lru_cache(maxsize=256)
def _upwards(folder: Path | None) -> Sequence[tuple[Path, Path]]:
    """Return a folder and those above it, each with where its project file would be."""
    return [(above, above / PYPROJECT) for above in ((folder, *folder.parents) if folder else ())]


def is_tvm_version(value: str) -> bool:
    return value in TVM_VERSIONS


def _parse_project(content: bytes, report: Report) -> _Layer | None:
    import tomllib

    try:
        tool = tomllib.loads(content.decode("utf-8-sig")).get("tool")
    except (ValueError, RecursionError) as error:
        report(f"not valid TOML, so its settings are not used: {error}")
        return None
    if not isinstance(tool, dict) or SECTION not in tool:
        return None
    values = tool[SECTION]
    if isinstance(values, dict) and values.pop("python", None) is not None:
        report("`python` is ignored here: only the editor may name an interpreter")
    if isinstance(values, dict) and values.pop("compileOnSave", None) is not None:
        report("`compileOnSave` is ignored here: only the editor may let code run")
    return _parse(values, report)


def _parse(values: object, report: Report) -> _Layer:
    layer = _Layer()
    for name, value in _entries(values, "the settings", report):
        match name:
            case "tvmVersion" if isinstance(value, str) and is_tvm_version(value):
                layer.tvm_version = value
            case "tvmVersion":
                report(f'`tvmVersion` must be {TVM_VERSIONS_IN_WORDS}, not {_show(value)}; using "auto"')
                layer.tvm_version = "auto"
            case "rules":
                layer.rules = _parse_rules(value, report)
            case "exclude":
                layer.exclude = _parse_exclude(value, report)
            case "python" if isinstance(value, str):
                layer.python = value
            case "python":
                report(f"`python` must be the path of an interpreter, not {_show(value)}")
            case "inlayHints":
                layer.inlay_hints = _parse_inlay_hints(value, report)
            case "sharedMemoryLimit" if type(value) is int and value > 0:
                layer.shared_memory_limit = value
            case "sharedMemoryLimit":
                report(f"`sharedMemoryLimit` must be a positive whole number of bytes, not {_show(value)}")
            case "compileOnSave" if isinstance(value, bool):
                layer.compiles_on_save = value
            case "compileOnSave":
                report(f"`compileOnSave` must be true or false, not {_show(value)}")
            case "target":
                layer.target = _parse_target(value, report)
            case _:
                report(f"there is no setting `{name}`{_suggest(name, _NAMES)}")
    return layer


def _parse_target(value: object, report: Report) -> Target | None:
    try:
        return None if value == "" else Target.parse(value)
    except ValueError as error:
        report(f"`target` {error}, so {_show(value)} is not used")
        return None


def _parse_rules(values: object, report: Report) -> dict[str, Severity | None]:
    from ir_parser.queries.documents import RULES

    rules = {}
    for code, level in _entries(values, "`rules`", report):
        if code not in RULES:
            report(f"there is no rule `{code}`{_suggest(code, RULES)}")
        elif isinstance(level, str) and level in _LEVELS:
            rules[code] = _LEVELS[level]
        else:
            report(f"the rule `{code}` must be {_one_of(_LEVELS)}, not {_show(level)}")
    return rules


def _parse_inlay_hints(values: object, report: Report) -> dict[str, bool]:
    hints = {}
    for kind, is_on in _entries(values, "`inlayHints`", report):
        if kind not in INLAY_HINTS:
            report(f"there is no inlay hint `{kind}`{_suggest(kind, INLAY_HINTS)}")
        elif isinstance(is_on, bool):
            hints[kind] = is_on
        else:
            report(f"`inlayHints.{kind}` must be true or false, not {_show(is_on)}")
    return hints


def _parse_exclude(values: object, report: Report) -> IgnorePatterns | None:
    if not isinstance(values, list):
        report(f"`exclude` must be a list of patterns, not {_show(values)}")
        return None
    patterns = []
    for value in values:
        if isinstance(value, str) and is_pattern(value):
            patterns.append(value)
        else:
            report(f"{_show(value)} in `exclude` is not a gitignore pattern")
    return IgnorePatterns.of(patterns)


def _entries(table: object, what: str, report: Report) -> Iterator[tuple[str, object]]:
    """Yield the entries that are set. Editors send null for the others."""
    if isinstance(table, dict):
        yield from ((name, value) for name, value in table.items() if value is not None)
    elif table not in (None, []):  # Lua sends an empty table as a list.
        report(f"{what} must be a table, not {_show(table)}")


def _suggest(name: str, known: Iterable[str]) -> str:
    import difflib

    return "".join(f"; did you mean `{match}`?" for match in difflib.get_close_matches(name, known, n=1))


def _one_of(choices: Iterable[str]) -> str:
    *others, last = map(_show, choices)
    return f"{', '.join(others)} or {last}"


def _show(value: object) -> str:
    shown = json.dumps(value, ensure_ascii=False, default=str)
    return f"the number {shown}" if type(value) in (int, float) else shown
