"""From `initialize` to `exit`."""

import subprocess
import sys
from pathlib import Path

import pytest

from support.lsp_client import PATIENCE_SECONDS, Client, at, command, frame
from support.scripts import ONE_INDEX, VALID


def test_each_phase_refuses_what_does_not_belong_to_it(path):
    hover = {"textDocument": {"uri": path.as_uri()}, "position": at(0, 0)}
    with Client() as client:
        assert client.error_code("textDocument/hover", **hover) == -32002
        early = client.open(path, ONE_INDEX)
        assert client.error_code("initialize", capabilities=7) == -32602

        client.initialize()
        assert early.diagnostics() == []
        assert client.error_code("initialize", capabilities={}) == -32600

        client.write(frame(id="last", method="shutdown"))
        assert client.result("last") is None
        assert client.error_code("textDocument/hover", **hover) == -32600
        client.write(frame(method="exit"))
        assert client.process.wait(PATIENCE_SECONDS) == 0


def test_exit_without_shutdown_is_a_failure():
    with Client() as client:
        client.notify("exit")
        assert client.process.wait(PATIENCE_SECONDS) == 1


def test_the_server_ends_with_its_input_though_the_worker_is_busy(path):
    stuck = "import time, ir_parser.workspace as w; w.Workspace.analyze = lambda *a, **k: time.sleep(600)"
    with Client(stuck) as client:
        client.initialize(capabilities={}).open(path, VALID)
        client.sync()
        client.process.stdin.close()
        assert client.process.wait(PATIENCE_SECONDS) == 1


def test_the_server_ends_with_its_editor_though_its_input_stays_open():
    editor = subprocess.Popen([sys.executable, "-c", "import sys; sys.stdin.read()"], stdin=subprocess.PIPE)
    with editor, Client() as client:
        client.initialize(processId=editor.pid).sync()
        editor.communicate()
        assert client.process.wait(PATIENCE_SECONDS) == 1


def test_the_editor_may_be_named_on_the_command_line():
    editor = subprocess.Popen([sys.executable, "-c", "import sys; sys.stdin.read()"], stdin=subprocess.PIPE)
    arguments = command("--stdio", f"--clientProcessId={editor.pid}")
    with editor, subprocess.Popen(arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        server.stdin.write(frame(id=1, method="unknown"))
        server.stdin.flush()
        assert server.stdout.readline().startswith(b"Content-Length")
        editor.communicate()
        assert server.wait(PATIENCE_SECONDS) == 1


@pytest.mark.skipif(sys.platform != "linux", reason="it looks into /proc")
def test_no_thread_waits_on_descriptor_0():
    with Client() as client:
        client.initialize().sync()
        assert Path(f"/proc/{client.process.pid}/fd/0").readlink() == Path("/dev/null")


def test_an_editor_that_cannot_be_seen_is_not_taken_for_dead(path):
    with Client("from ir_lsp.protocol.transport import editor_process as p; p._POLL_SECONDS = 0") as client:
        assert client.initialize(processId=2**31 - 1).open(path, ONE_INDEX).codes() == ["index-count"]


def test_the_server_ends_when_its_output_is_closed():
    with subprocess.Popen(command("--stdio"), stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.close()
        process.stdin.write(frame(id=1, method="unknown"))
        process.stdin.flush()
        assert process.wait(PATIENCE_SECONDS) == 1


def test_values_from_a_newer_protocol_are_dropped(path):
    capabilities = {
        "general": {"positionEncodings": ["utf-7"]},
        "workspace": {
            "workspaceEdit": {"failureHandling": "shrug"},
            "symbol": {"symbolKind": {"valueSet": [99]}},
        },
        "textDocument": {
            "publishDiagnostics": {"tagSupport": {"valueSet": [1, 99]}},
            "hover": {"contentFormat": ["html", "markdown"]},
        },
    }
    with Client() as client:
        client.initialize(capabilities=capabilities, trace="compact")
        assert client.capabilities["positionEncoding"] == "utf-16"
        assert client.open(path, VALID).hover(4, 8)["contents"]["kind"] == "markdown"


def test_only_what_works_is_advertised(client, pushing):
    assert set(client.capabilities) ^ set(pushing.capabilities) == {"diagnosticProvider"}
    assert "codeActionProvider" not in client.capabilities
    assert client.capabilities["diagnosticProvider"]["interFileDependencies"]
