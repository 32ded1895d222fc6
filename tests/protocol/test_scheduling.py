"""What happens while the worker is busy, and when it fails."""

import time

import pytest

from support.lsp_client import PATIENCE_SECONDS, at, frame, span
from support.scripts import BODY_COLUMN, BODY_LINE, ONE_INDEX, UNDEFINED, VALID, kernel

STALLING = ONE_INDEX + "# stall\n"


def wait_until_stalled(client):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not client.request("probe/stalled"):
        assert time.monotonic() < deadline
        time.sleep(0.005)


def stalled_pull(document):
    pull = document.client.start("textDocument/diagnostic", textDocument=document.id)
    wait_until_stalled(document.client)
    return pull


def test_running_and_queued_requests_can_be_cancelled(probed, path):
    running = stalled_pull(probed.open(path, STALLING))
    other = probed.open(path.with_name("other.py"), f"# {path}\n")
    queued = probed.start("textDocument/hover", textDocument=other.id, position=at(0, 0))
    for identifier in (queued, running):
        probed.notify("$/cancelRequest", id=identifier)
        assert probed.response(identifier)["error"]["code"] == -32800
    assert probed.open(path.with_name("third.py"), ONE_INDEX).codes() == ["index-count"]
    assert f"# {path}\n" not in probed.request("probe/analysed")


def test_a_pull_that_an_edit_overtakes_answers_for_the_new_text(probed, path):
    document = probed.open(path, STALLING)
    pull = stalled_pull(document)
    document.rewrite(UNDEFINED)
    assert [found["code"] for found in probed.result(pull)["items"]] == ["undefined-name"]


def test_a_pull_that_a_close_overtakes_is_empty(probed, path):
    document = probed.open(path, STALLING)
    pull = stalled_pull(document)
    document.close()
    assert probed.result(pull)["items"] == []


def test_a_position_refers_to_the_text_when_it_was_asked(client, path):
    document = client.open(path, VALID)
    hover = {"textDocument": document.id, "position": at(BODY_LINE, BODY_COLUMN)}
    erase = {"textDocument": {**document.id, "version": 2}, "contentChanges": [{"text": ""}]}
    client.write(
        frame(id="hover", method="textDocument/hover", params=hover)
        + frame(method="textDocument/didChange", params=erase)
    )
    assert client.result("hover")["range"] == span(BODY_LINE, BODY_COLUMN, BODY_COLUMN + 1)


def test_of_a_burst_of_edits_only_the_last_is_analysed(pushing, path):
    busy = pushing.open(path.with_name("busy.py"), STALLING)
    wait_until_stalled(pushing)
    document = pushing.open(path, VALID)
    for number in range(20):
        document.rewrite(f"{VALID}# burst {number}")
    busy.close()
    assert document.pushed()["version"] == document.version
    assert {text for text in pushing.request("probe/analysed") if "burst" in text} == {f"{VALID}# burst 19"}
    assert busy.pushed() == {"uri": busy.uri, "diagnostics": []}
    assert pushing.taken("textDocument/publishDiagnostics") == []


def test_a_fault_costs_one_function_and_is_shown_once(probed, path):
    document = probed.open(path, kernel(name="explodes") + ONE_INDEX)
    for _ in range(3):
        document.edit(0, 0, 0, "\n")
        report = probed.response(probed.start("textDocument/diagnostic", textDocument=document.id))
        assert [found["code"] for found in report["result"]["items"]] == ["unread", "index-count"]
    [logged] = probed.taken("window/logMessage")
    assert "Traceback" in logged["message"]
    assert "seeded fault" in logged["message"]
    [shown] = probed.shown()
    assert "`explodes`" in shown


def test_a_fault_that_no_test_expects_fails_the_test(probed, path):
    with pytest.raises(AssertionError, match="seeded fault"):
        probed.open(path, kernel(name="explodes")).diagnostics()
    probed.shown()


def test_a_crash_costs_one_request(probed, path):
    document = probed.open(path, VALID + "# crash\n")
    for _ in range(2):
        assert probed.error_code("textDocument/diagnostic", textDocument=document.id) == -32603
    assert len(probed.shown()) == 1
    document.rewrite(ONE_INDEX)
    assert document.codes() == ["index-count"]


def test_a_crash_leaves_no_stale_diagnostics(pushing, path):
    document = pushing.open(path, ONE_INDEX)
    assert document.pushed(version=1)["diagnostics"]
    document.rewrite(VALID + "# crash\n")
    assert document.pushed(version=2)["diagnostics"] == []
    assert len(pushing.shown()) == 1
