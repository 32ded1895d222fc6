"""Fixtures in which `$0` is the cursor and `«name»` marks what an answer must hold."""

import re
import textwrap

from ir_lsp.features.navigation.project import Project
from ir_lsp.features.navigation.rename import rename
from ir_lsp.settings import Configuration
from ir_parser import Position, Range, analyze
from support.suites import IMPORTS, wrap

MAIN = "case.py"
TILELANG = "import tilelang\nimport tilelang.language as T\n"


def unmarked(source):
    """Return the text, the cursor, and the marked ranges."""
    lines, cursor, ranges = [], None, []
    for number, line in enumerate(source.split("\n")):
        plain = ""
        for part in re.split(r"(\$0|«|»)", line):
            here = Position(number, len(plain))
            if part == "$0":
                cursor = here
            elif part == "«":
                ranges.append(here)
            elif part == "»":
                ranges.append(Range(ranges.pop(), here))
            else:
                plain += part
        lines.append(plain)
    return "\n".join(lines), cursor, ranges


def marked_in(source, piece):
    """Return the source with the marks of `piece`, at the first place that has the piece's text."""
    plain, _, _ = unmarked(piece)
    assert plain in source
    return source.replace(plain, piece, 1)


def script(source, style=None):
    """Add the usual imports, and with a style the standard function of `suites.py` around it."""
    source = textwrap.dedent(source).lstrip("\n")
    return wrap(source, style) if style else IMPORTS + source


class Files:
    """A workspace on disk. The cursor's file is the open document."""

    def __init__(self, folder, sources, **settings):
        self.folder, self.texts, self.marks = folder, {}, set()
        self.configuration = Configuration(print)
        self.configuration.roots = [folder]
        self.configuration.set_options(settings)
        self.name, self.cursor = MAIN, None
        for name, source in ({MAIN: sources} if isinstance(sources, str) else sources).items():
            self.texts[name], cursor, ranges = unmarked(source)
            self.marks |= {(name, each) for each in ranges}
            if cursor:
                self.name, self.cursor = name, cursor
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(self.texts[name].encode())
        self.analysis = analyze(self.texts[self.name], path=folder / self.name)
        assert self.analysis.failures == ()

    def project(self):
        return Project(self.configuration)

    def places(self, sites):
        """Take mentions, or the locations that a renaming edits."""
        locations = (getattr(site, "location", site) for site in sites)
        return {(path.relative_to(self.folder).as_posix(), where) for path, where in locations}

    def rename(self, new, cursor=None):
        return rename(self.project(), self.analysis, cursor or self.cursor, new)

    def replaced(self, names):
        """Return the texts with a new name at each place."""
        lines = {name: text.split("\n") for name, text in self.texts.items()}
        for (name, ((line, start), (_, end))), new in sorted(names.items(), reverse=True):
            lines[name][line] = lines[name][line][:start] + new + lines[name][line][end:]
        return {name: "\n".join(each) for name, each in lines.items()}


MODULE = script("""
    @T.macro
    def clear(target, at):
        with T.sblock("zero"):
            target[at] = 0.0

    @I.ir_module
    class Module:
        @T.prim_func(s_tir=True)
        def total(A: T.Buffer((4, 8)), B: T.Buffer((4,))):
            for i, k in T.grid(4, 8):
                with T.sblock("sum"):
                    vi, vk = T.axis.remap("SR", [i, k])
                    with T.init():
                        clear(B, vi)
                    B[vi] = B[vi] + A[vi, vk]

        @R.function
        def main(x: R.Tensor((4, 8), "float32"), w: R.Tensor(("n", "n * 2"), "float32")):
            cls = Module
            y = R.call_tir(cls.total, (x,), out_ty=R.Tensor((4,), "float32"))
            return y
    """)
