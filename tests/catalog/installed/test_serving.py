"""The server with an installation."""

import os
import sys

import pytest

from ir_lsp.features.assistance.docstring import Docstring
from support.environments import (
    FORK_SCRIPT,
    WARP_SUM_LINE,
    Environment,
    eventually,
    hang_with_child,
    have_ended,
)
from support.lsp_client import PULL, PUSH, Client, span

WARP_SUM, EVALUATE = (3, 8), (4, 8)

COUNTED = """
from ir_parser.catalog.installed import installation as installed

loads = []
installed.load_installation = lambda python, **_: loads.append(python)

from ir_lsp.protocol import server as factory

def create_server(version, real=factory.create_server):
    server = real(version)
    server.feature("probe/loads")(lambda _: loads)
    return server

factory.create_server = create_server
"""


@pytest.fixture
def path(tmp_path):
    return tmp_path / "kernel.py"


def test_the_installation_takes_over_when_it_is_ready(environment, cache, tmp_path, path):
    gate = tmp_path / "gate"
    source = environment.install(
        on_import=f"import os, time\nwhile not os.path.exists({str(gate)!r}): time.sleep(0.02)"
    )
    with Client(cache=cache) as client:
        client.initialize(
            capabilities={**PULL, "window": {"workDoneProgress": True}},
            initializationOptions={"python": environment.python},
        )
        document = client.open(path, FORK_SCRIPT)
        assert document.codes()
        token = client.expect("window/workDoneProgress/create")["params"]["token"]
        assert client.expect("$/progress", token=token)["params"]["value"]["kind"] == "begin"
        gate.touch()
        client.expect("$/progress", token=token, value={"kind": "end"})
        client.expect("workspace/diagnostic/refresh")

        assert document.codes() == []
        hover = document.hover(*WARP_SUM)["contents"]["value"]
        assert r"Add across a \<b\>warp\</b\>." in hover
        assert "width : int\n    How many lanes." in hover
        assert document.definition(*WARP_SUM) == [
            {"uri": source.as_uri(), "range": span(WARP_SUM_LINE, 4, 12)}
        ]
        assert client.shown() == []


def test_the_settings_choose_the_interpreter_and_what_it_supplies(environment, cache, tmp_path, path):
    environment.install(version="0.27.dev1")
    without_tvm = Environment(tmp_path / "bare")
    with Client(cache=cache) as client:
        client.section = {"python": without_tvm.python}
        document = client.initialize(capabilities=PUSH).open(path, FORK_SCRIPT + "    T.evaluate(0)\n")
        assert document.pushed()["diagnostics"]
        assert "does not have it" in client.expect("window/showMessage")["params"]["message"]

        client.configure({"python": environment.python})
        document.pushed(diagnostics=[])
        assert client.taken("$/progress") == []

        for version, is_documented in [("0.27", True), ("0.26", False)]:
            client.taken("textDocument/publishDiagnostics")
            client.configure({"python": environment.python, "tvmVersion": version})
            assert document.pushed()["diagnostics"]
            assert (
                "Evaluate an expression." in document.hover(*EVALUATE)["contents"]["value"]
            ) == is_documented
            assert bool(document.definition(*EVALUATE)) == is_documented


def test_a_failure_is_shown_once_and_the_embedded_profile_stays(environment, cache, path):
    environment.install(on_import="raise RuntimeError('no libtvm')")
    with Client(cache=cache) as client:
        document = client.initialize(initializationOptions={"python": environment.python}).open(
            path, FORK_SCRIPT
        )
        before = document.codes()
        assert "RuntimeError: no libtvm" in client.expect("window/showMessage")["params"]["message"]
        document.rewrite(FORK_SCRIPT + "\n")
        assert document.codes() == before != []
        assert client.shown() == []


def test_nothing_is_read_until_a_script_is_open_and_no_tvm_is_no_problem(cache, path):
    with Client(COUNTED, cache) as client:
        document = client.initialize().open(path, "import tvm\n")
        assert document.codes() == []
        assert client.request("probe/loads") == []
        document.rewrite(FORK_SCRIPT)
        document.codes()
        eventually(lambda: client.request("probe/loads"))
        document.codes()
        assert client.request("probe/loads") == [None]
        assert client.shown() == []


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("ending", ["killed", "reconfigured"])
def test_the_subprocess_is_nice_and_ends_when_it_is_not_wanted(environment, cache, tmp_path, path, ending):
    processes = tmp_path / "processes"
    environment.install(on_import=hang_with_child(processes))
    with Client(cache=cache) as client:
        client.section = {"python": environment.python}
        client.initialize().open(path, FORK_SCRIPT).codes()
        eventually(processes.exists)
        assert os.getpriority(os.PRIO_PROCESS, int(processes.read_text().split()[0])) >= 10
        if ending == "killed":
            client.process.kill()
        else:
            client.notify("workspace/didChangeConfiguration", settings={"ir-lsp": {"python": "another"}})
        eventually(lambda: have_ended(processes))


def test_a_docstring_cannot_leave_its_fence_or_fill_the_screen():
    shown = Docstring.of("See :py:func:`f` and ![a](b).\n\n```\n<img>\n\n" + "more\n" * 500).markdown()
    assert shown.startswith("See f and \\!\\[a\\](b).\n\n````text\n```\n<img>")
    assert shown.endswith("…\n````")
    assert shown.count("\n") < 50
