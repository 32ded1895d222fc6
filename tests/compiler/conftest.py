"""One warm process for each compiler, which the tests share as a user's requests do."""

import contextlib
import textwrap

import pytest

from ir_parser import analyze
from ir_parser.queries.compiler import CompileOptions, Compilers, compile_subject, of_script, of_step
from ir_parser.queries.packages import Target
from oracles.tools import TOOLS

IMPORTS = {
    "tvm": "import tvm\nfrom tvm.script import ir as I, relax as R, tirx as T\n",
    "tilelang": "import tilelang\nimport tilelang.language as T\n",
}


@pytest.fixture(scope="session")
def compilers():
    with contextlib.closing(Compilers()) as compilers:
        yield compilers


@pytest.fixture
def build(compilers, tmp_path):
    """Return a function that compiles the last script of a text that is not saved, or the step marked so."""

    def build(
        source, tool="tvm", target=None, cancelled=lambda: False, name="kernel.py", imports=None, **options
    ):
        text = (IMPORTS.get(tool, "") if imports is None else imports) + textwrap.dedent(source)
        analysis = analyze(text)
        if "# step" in text:
            subject = of_step(analysis, text[: text.index("# step")].count("\n"))
        else:
            subject = of_script(analysis, analysis.find_scripts()[-1], target and Target.parse(target))
        how = CompileOptions(tmp_path / name, TOOLS[tool].python, **options)
        return compile_subject(compilers, subject, how, cancelled=cancelled)

    return build
