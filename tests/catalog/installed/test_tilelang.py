"""The user's TileLang supplies the names, and only files that import it make it be read."""

from ir_parser.catalog.installed.installation import load_installation
from support.environments import leave_mark
from support.lsp_client import Client, span

LANGUAGE = '''\
def prim_func(func=None):
    """Build a function."""


def Kernel(*blocks, threads=None):
    """Launch."""


def exp2(x):
    """Raise 2."""


def warp_scan(value, width=32):
    """Scan a warp."""
'''
KERNEL = """\
import tilelang.language as T
@T.prim_func
def kernel():
    with T.Kernel(1):
        T.warp_scan(1)
"""


def install(environment, on_import=""):
    package = environment.packages / "tilelang"
    package.mkdir()
    (package / "__init__.py").write_text(f"__version__ = '0.2.0'\n{on_import}\n")
    (package / "language.py").write_text(LANGUAGE)
    return package / "language.py"


def test_a_builtin_that_is_unchanged_keeps_its_result(environment):
    install(environment)
    catalog = load_installation(environment.python, "tilelang").catalog
    assert catalog.find("tilelang.language.exp2").result.kind == "like"
    assert catalog.find("tilelang.language.warp_scan").result is None
    assert catalog.find("tilelang.language.gemm") is None


def test_reading_tvm_does_not_import_tilelang(environment, tmp_path):
    install(environment, leave_mark(tmp_path / "mark"))
    environment.install()
    assert load_installation(environment.python)
    assert not (tmp_path / "mark").exists()


def test_the_server_takes_the_names_and_documentation_from_it(environment, cache, tmp_path):
    source = install(environment)
    with Client(cache=cache) as client:
        client.initialize(initializationOptions={"python": environment.python})
        document = client.open(tmp_path / "kernel.py", KERNEL)
        assert document.codes() == ["unknown-attribute"]
        client.expect("workspace/diagnostic/refresh")

        assert document.codes() == []
        assert "Scan a warp." in document.hover(4, 12)["contents"]["value"]
        assert document.definition(4, 12) == [{"uri": source.as_uri(), "range": span(12, 4, 13)}]
        assert client.shown() == []
