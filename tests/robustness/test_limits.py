"""Past each limit a message names it, and the rest of the file is checked, within caps on memory and time."""

import json
import subprocess
import sys

import pytest

from ir_parser import analyze
from ir_parser.syntax import tree
from ir_parser.syntax.text import Text
from ir_parser.workspace import AnalysisOptions, Cancelled, Workspace
from ir_parser.workspace.migration import migrate
from support.lsp_client import PULL, Client, command
from support.suites import IMPORTS, wrap

# Far above what the cases need together, and far below what any one would take without its limit.
CAPS = """
import resource
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
""" * (sys.platform == "linux")
REST = "\n@T.prim_func\ndef rest():\n    T.evaluate(missing)\n"
SIZE, STEPS, DEPTH = "limit of 10,000 items", "limit of 60,000 steps", "limit of 40 deep"


def in_script(expression):
    return wrap(f"value = T.meta_var(({expression}))\n")


def in_host(code):
    return f"{IMPORTS}{code}\n@T.prim_func\ndef f(A: T.Buffer((N,))):\n    A[0] = 0.0\n"


def doubling(levels):
    macros = (f"@T.inline\ndef m{n + 1}(B):\n    m{n}(B)\n    m{n}(B)\n" for n in range(levels))
    return f"{IMPORTS}@T.inline\ndef m0(B):\n    B[0] = 1\n{''.join(macros)}{wrap(f'm{levels}(B)')}"


CASES = {
    "power": (in_script("10**10**10"), SIZE),
    "shift": (in_script("1 << 10**12"), SIZE),
    "product": (in_script("2**9999 * 2**9999"), SIZE),
    "repeated_list": (in_script("[0] * 10**12"), SIZE),
    "repeated_string": (in_script("'a' * 10**12"), SIZE),
    "range": (in_script("max(range(10**30))"), SIZE),
    "many_lists": (in_script("[len([0] * 9999) for _ in range(9999)]"), STEPS),
    "host_power": (in_host("N = 10**10**10"), SIZE),
    "host_list": (in_host("ZEROS = [0] * 10**12\nN = len(ZEROS) + 1"), SIZE),
    "host_loop": (
        in_host("def spin(k):\n    while k < 10**9:\n        k += 1\n    return k\nN = spin(0)"),
        "limit of 5,000 steps",
    ),
    "host_recursion": (in_host("def deep(k):\n    return deep(k) + deep(k)\nN = deep(0)"), DEPTH),
    "recursive_macro": (wrap("@T.inline\ndef again():\n    again()\n    again()\nagain()"), DEPTH),
    "doubling_macros": (doubling(30), STEPS),
    "doubling_tuples": (wrap("y = x\n" + "y = (y, y)\n" * 60 + "return y", "relax"), SIZE),
    "import_cycle": (in_host("from ping import N"), "form a cycle"),
    "computed_import_cycle": (in_host("from ping import SUM as N"), "form a cycle"),
    "import_chain": (in_host("from link0 import N"), DEPTH),
    "large_import": (in_host("from weights import N"), "limit of 4 MB"),
    "long_list": (in_host(f"WEIGHTS = [{'1.5,' * 2_000_000}]\nN = len(WEIGHTS)"), "limit of 1,000,000 char"),
    "long_string": (in_host(f"N = '{'x' * 20_000_000}'"), "limit of 1,000,000 char"),
    "brackets": (wrap("B[0] = " + "(" * 100_000), "too many nested parentheses"),
    # Python refuses this sum, or from 3.14 on may parse it and leave the refusal to the analysis.
    "operators": (wrap("B[0] = " + "n + " * 50_000 + "n"), "too deeply"),
    "blocks": (
        wrap("".join(f"{' ' * n}if flag:\n" for n in range(200)) + " " * 200 + "pass"),
        "levels of indent",
    ),
}
SILENT = {
    "unread_value": in_host("ZEROS = [0] * 10**12\nN = 4"),
    "small_power": in_script("1**10**10, 0 << 10**12, 5 in range(10**12)"),
    "formats": in_script(
        "'%999999999999d' % 1, f'{1:999999999999}', '{:{}}'.format(1, 10**12), '{0.x}'.format(1)"
    ),
    "text_of_much_text": in_script("('{0}' * 3000).format(['x' * 9999] * 9000)"),
    "compiled_submodule": in_host("from package import compiled as N"),
}
NEIGHBOURS = {
    "ping": "from pong import N, OTHER\nSUM = OTHER + 1",
    "pong": "from ping import N, SUM\nOTHER = SUM + 1",
    "weights": "N = 4\n" + ("#" * 999 + "\n") * 4001,
    "package/__init__": "from . import compiled",
    **{f"link{n}": f"from link{n + 1} import N" for n in range(50)},
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("limits")
    (folder / "package").mkdir()
    sources = {name: source for name, (source, _) in CASES.items()} | SILENT
    for name, source in ({name: source + REST for name, source in sources.items()} | NEIGHBOURS).items():
        (folder / f"{name}.py").write_text(source)
    return folder


@pytest.fixture(scope="module")
def messages(folder):
    """Return those of each file, but for hints."""
    arguments = command("check", ".", "--tvm-version", "0.27", "--format", "json", "--jobs", "1", patch=CAPS)
    report = json.loads(subprocess.run(arguments, cwd=folder, stdout=subprocess.PIPE).stdout)
    assert report["unchecked"] == []
    found = {}
    for item in report["diagnostics"]:
        if item["severity"] != "hint" and item["code"] != "unread":
            found.setdefault(item["path"].removesuffix(".py"), []).append(item["message"])
    return found


@pytest.mark.parametrize("name", CASES)
def test_a_limit_is_named_once_and_the_rest_is_checked(messages, name):
    limit, rest = messages[name]
    assert CASES[name][1] in limit
    assert "`missing`" in rest


@pytest.mark.parametrize("name", SILENT)
def test_what_hides_nothing_is_not_reported(messages, name):
    [rest] = messages[name]
    assert "`missing`" in rest


def test_the_server_goes_on_too(folder):
    with Client(CAPS) as client:
        client.initialize(folder, PULL)
        for name in ("host_power", "recursive_macro", "import_cycle", "operators"):
            text = CASES[name][0] + REST
            document = client.open(folder / f"{name}.py", text)
            assert any(CASES[name][1] in item["message"] for item in document.diagnostics())
            assert document.hover(text.count("\n") - 1, 7)


def test_a_long_file_is_checked_as_far_as_the_limit_and_is_not_migrated(monkeypatch):
    source = IMPORTS + REST.replace("T.evaluate(missing)", "T.block(missing)") * 3
    monkeypatch.setattr(tree, "LONGEST_FILE", len(source) - 5)
    workspace = Workspace()
    for text in (source[:-10], source, "#\n" + source):
        found = workspace.analyze(0, Text(text)).diagnostics
        assert found == analyze(text).diagnostics
    codes = [item.code for item in found if item.code != "old-spelling"]
    assert codes[-3:] == ["undefined-name", "limit", "unread"]
    assert found[-2].range.start.line == source.count("\n") - 2
    migration = migrate(
        Text(source), lambda text: workspace.analyze(0, text, options=AnalysisOptions(tvm_version="0.27"))
    )
    assert migration.refusal == "it could not be checked in full"


def test_a_long_expansion_can_be_cancelled():
    polls = iter(range(1000))
    with pytest.raises(Cancelled):
        Workspace().analyze(0, Text(doubling(12)), cancelled=lambda: next(polls, None) is None)


def test_a_file_too_large_to_read_is_refused(tmp_path):
    with (tmp_path / "a.py").open("wb") as file:
        file.truncate(300 * 10**6)
    result = subprocess.run(
        command("check", "a.py", "--tvm-version", "0.27"), cwd=tmp_path, capture_output=True, text=True
    )
    assert result.returncode == 2
    assert "over the limit of 250 MB" in result.stderr


MANY_NAMES = "".join(f"value_{n} = x\n" for n in range(600))


@pytest.mark.parametrize("slip", ["valeu_500", "alue_500", "VALUE_500", "value_500x"])
def test_a_slip_is_corrected_among_very_many_names(slip):
    (found,) = analyze(wrap(f"{MANY_NAMES}A[0, 0] = {slip}")).diagnostics
    assert found.message.endswith("did you mean `value_500`?")


def test_each_of_very_many_diagnostics_has_its_own_path():
    analysis = analyze(wrap(MANY_NAMES))
    assert len({item.object_path for item in analysis.diagnostics}) == 600
    last = analysis.diagnostics[-1]
    assert last.object_path == analyze(wrap(MANY_NAMES)).path_at(last.range.start)
