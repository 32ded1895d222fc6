"""Every request gets an answer, and the server goes on."""

import pytest

from ir_lsp.protocol.transport.framing import bodies
from support.lsp_client import at, frame
from support.scripts import ONE_INDEX, VALID

REQUEST = b'{"jsonrpc": "2.0", "id": "odd", "method": "unknown"}'


def framed(body, extra=0):
    return b"Content-Length: %d\r\n\r\n%s" % (len(body) + extra, body)


@pytest.mark.parametrize(
    ("body", "identifier", "code"),
    [
        pytest.param(b"{not json", None, -32700, id="not JSON"),
        pytest.param(b"", None, -32700, id="empty"),
        pytest.param(b'"\xff"', None, -32700, id="not UTF-8"),
        pytest.param(b"[" * 100_000, None, -32700, id="too deep"),
        pytest.param(b"[]", None, -32600, id="not an object"),
        pytest.param(b'{"id": "odd", "method": "shutdown"}', "odd", -32600, id="no version"),
        pytest.param(b'{"jsonrpc": "2.0", "id": "odd"}', "odd", -32600, id="no method"),
        pytest.param(b'{"jsonrpc": "2.0", "id": [], "method": "shutdown"}', None, -32600, id="bad id"),
        pytest.param(REQUEST, "odd", -32601, id="unknown method"),
    ],
)
def test_a_bad_request_is_answered(client, body, identifier, code):
    client.write(framed(body))
    assert client.response(identifier)["error"]["code"] == code
    assert client.shown() == []


@pytest.mark.parametrize("params", [{}, {"position": at(-1, 0)}, {"position": "here"}])
def test_bad_parameters_are_answered(client, path, params):
    assert client.error_code("textDocument/hover", textDocument={"uri": path.as_uri()}, **params) == -32602


def test_a_bad_notification_is_shown_once_and_changes_nothing(client, path):
    document = client.open(path, ONE_INDEX)
    document.edit(-1, 0, 0, "x")
    document.edit(-1, 0, 0, "x")
    [message] = client.shown()
    assert "textDocument/didChange" in message
    assert document.codes() == ["index-count"]


def test_stray_notifications_and_responses_are_ignored(client):
    client.notify("$/setTrace", value="verbose")
    client.notify("window/workDoneProgress/cancel", token="unknown")
    client.notify("$/cancelRequest", id="unknown")
    client.notify("$/cancelRequest", id=[])
    client.write(frame(id="unknown", result=1) + frame(id=None, error={}) + frame(id="unknown", error=1))
    assert client.shown() == []
    assert [message for message in client.received if "method" not in message] == []


@pytest.mark.parametrize(
    "data",
    [
        pytest.param(framed(REQUEST).lower(), id="lower case"),
        pytest.param(b"Content-Type: x\r\n" + framed(REQUEST), id="type first"),
        pytest.param(framed(REQUEST).replace(b"\r\n", b"\r\nContent-Type: x\r\n", 1), id="type second"),
        pytest.param(b"noise\n" + framed(REQUEST), id="noise before"),
        pytest.param(b"Content-Length: many\r\n\r\n{}" + framed(REQUEST), id="after no length"),
        pytest.param(framed(REQUEST, extra=5), id="too long"),
        pytest.param(framed(REQUEST, extra=10**9), id="far too long"),
    ],
)
def test_an_odd_frame_is_read_and_so_is_the_next(client, data):
    client.write(data)
    assert client.error_code("unknown") == -32601
    assert client.response("odd")["error"]["code"] == -32601


def test_too_short_a_length_costs_one_message(client):
    client.write(framed(REQUEST, extra=-9))
    assert client.error_code("unknown") == -32601
    assert client.response(None)["error"]["code"] == -32700


@pytest.mark.parametrize("size", [1, 7, 4096])
def test_frames_may_arrive_in_any_pieces(size):
    sent = [REQUEST, b'"Content-Length: 2\\r\\n\\r\\n{}"', b'"%s"' % (b"x" * 5000), REQUEST]
    stream = b"".join(map(framed, sent))
    assert list(bodies(stream[start : start + size] for start in range(0, len(stream), size))) == sent


@pytest.mark.parametrize("probe", ["probe/set", "probe/numpy"])
def test_a_result_that_is_not_json_becomes_an_error(probed, probe):
    assert probed.error_code(probe) == -32603
    assert all("internal error" in message for message in probed.shown())


def test_printing_does_not_reach_the_client(probed, path):
    assert probed.open(path, VALID + "# print\n").diagnostics() == []
