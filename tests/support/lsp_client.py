"""A JSON-RPC client for the real process. It is not pygls, so a fault there cannot cancel itself out."""

import itertools
import json
import os
import queue
import subprocess
import sys
import threading

ERROR, WARNING = 1, 2
PATIENCE_SECONDS = 60

PUSH = {"workspace": {"configuration": True}}
PULL = {
    "workspace": {"configuration": True, "diagnostics": {"refreshSupport": True}},
    "textDocument": {"diagnostic": {}, "hover": {"contentFormat": ["markdown", "plaintext"]}},
}

RICH = {
    "workspace": {**PULL["workspace"], "workspaceEdit": {"documentChanges": True}},
    "textDocument": {
        **PULL["textDocument"],
        "codeAction": {
            "codeActionLiteralSupport": {"codeActionKind": {"valueSet": ["quickfix"]}},
            "resolveSupport": {"properties": ["edit"]},
        },
        "rename": {"prepareSupport": True},
    },
}
"""A client that is offered every request."""

NO_TVM = """
from ir_parser.catalog.installed import installation as installed
assert installed.load_installation, "a stand-in for a name that has moved would do nothing"
installed.load_installation = lambda *_, **__: None
"""


def command(*arguments, patch=None):
    """Return the command line of `ir-lsp`, which first runs the Python source `patch` if there is one."""
    if patch is None:
        return [sys.executable, "-m", "ir_lsp", *arguments]
    launcher = f"{patch}\nfrom ir_lsp.cli.main import main\nraise SystemExit(main())"
    return [sys.executable, "-P", "-c", launcher, *arguments]


def frame(**message):
    body = json.dumps({"jsonrpc": "2.0", **message}).encode()
    return b"Content-Length: %d\r\n\r\n%s" % (len(body), body)


def at(line, character):
    return {"line": line, "character": character}


def span(line, start, end):
    return {"start": at(line, start), "end": at(line, end)}


class Client:
    """An internal error that the server shows fails the test, unless the test takes it with `shown`.

    The server finds no TVM, unless it is given a `cache` folder for what it reads.
    """

    def __init__(self, patch=None, cache=None, cwd=None):
        self.process = subprocess.Popen(
            command("--stdio", patch=patch if cache else NO_TVM + (patch or "")),
            cwd=cwd,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={**os.environ, "IR_LSP_CACHE_DIR": str(cache)} if cache else None,
        )
        self.received = []
        """Messages that no test has taken yet."""
        self.section = None
        """The answer to `workspace/configuration`."""
        self.held = set()
        """Methods of the server's requests that are left for the test to answer."""
        self.documents = []
        self._inbox = queue.SimpleQueue()
        self._ids = itertools.count(1)
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self._reader.join()
        self.process.wait()
        self.process.stdin.close()
        self.process.stdout.close()
        while not self._inbox.empty():
            if isinstance(message := self._inbox.get(), dict):
                self.received.append(message)
        self._assert_no_failure()

    def initialize(self, root=None, capabilities=PULL, **params):
        uri = root and root.as_uri()
        params = {"processId": None, "rootUri": uri, "capabilities": capabilities, **params}
        result = self.request("initialize", **params)
        self.capabilities = result["capabilities"]
        self.notify("initialized")
        return self

    def write(self, data):
        self.process.stdin.write(data)
        self.process.stdin.flush()

    def notify(self, method, **params):
        self.write(frame(method=method, params=params))

    def start(self, method, **params):
        identifier = next(self._ids)
        self.write(frame(id=identifier, method=method, params=params))
        return identifier

    def response(self, identifier):
        return self._take(lambda message: "method" not in message and message["id"] == identifier)

    def result(self, identifier):
        response = self.response(identifier)
        self._assert_no_failure()
        assert "error" not in response, response
        return response["result"]

    def request(self, method, **params):
        return self.result(self.start(method, **params))

    def error_code(self, method, **params):
        return self.response(self.start(method, **params))["error"]["code"]

    def expect(self, method, **params):
        """Take the first request or notification from the server that has these parameters."""
        return self._take(
            lambda m: m.get("method") == method and all(m["params"].get(k) == v for k, v in params.items())
        )

    def sync(self):
        """Wait until the server has read all that was sent."""
        self.response(self.start("$/sync"))

    def taken(self, method):
        """Take every such message that the server has sent so far."""
        self.sync()
        found = [message for message in self.received if message.get("method") == method]
        self.received = [message for message in self.received if message.get("method") != method]
        return [message.get("params") for message in found]

    def shown(self):
        return [params["message"] for params in self.taken("window/showMessage")]

    def configure(self, section):
        self.section = section
        self.notify("workspace/didChangeConfiguration", settings=None)

    def open(self, where, text, language="python"):
        self.documents.append(
            Document(self, where if isinstance(where, str) else where.as_uri(), text, language)
        )
        return self.documents[-1]

    def forget(self):
        """Make ready for the next test that shares this process."""
        while self.documents:
            self.documents.pop().close()
        self.sync()
        try:
            self._assert_no_failure()
        finally:
            self.received.clear()

    def _take(self, wanted):
        index = 0
        while True:
            if index == len(self.received):
                self._receive()
            if wanted(self.received[index]):
                return self.received.pop(index)
            index += 1

    def _receive(self):
        message = self._inbox.get(timeout=PATIENCE_SECONDS)
        assert isinstance(message, dict), f"expected a message, got {message!r}"
        self.received.append(message)
        if "id" in message and "method" in message and message["method"] not in self.held:
            answer = [self.section] if message["method"] == "workspace/configuration" else None
            self.write(frame(id=message["id"], result=answer))

    def _assert_no_failure(self):
        errors = [m for m in self.received if m.get("method", "").startswith("window/")]
        errors = [m for m in errors if m["params"].get("type") == ERROR]
        if any(m["method"] == "window/showMessage" for m in errors):
            raise AssertionError("\n".join(m["params"]["message"] for m in errors))

    def _read(self):
        stream = self.process.stdout
        # Strict on purpose: one stray byte on standard output fails the test.
        while (header := stream.readline()).startswith(b"Content-Length: "):
            while stream.readline().strip():
                pass
            self._inbox.put(json.loads(stream.read(int(header.split(b":")[1]))))
        self._inbox.put(header or "the end of the output")


class Document:
    """An open document. Lines and columns count from 0."""

    def __init__(self, client, uri, text, language):
        self.client, self.uri, self.id, self.version = client, uri, {"uri": uri}, 1
        item = {"uri": uri, "languageId": language, "version": 1, "text": text}
        client.notify("textDocument/didOpen", textDocument=item)

    def change(self, *changes):
        self.version += 1
        identifier = {"uri": self.uri, "version": self.version}
        self.client.notify("textDocument/didChange", textDocument=identifier, contentChanges=changes)

    def edit(self, line, start, end, text):
        self.change({"range": span(line, start, end), "text": text})

    def rewrite(self, text):
        self.change({"text": text})

    def close(self):
        self.client.notify("textDocument/didClose", textDocument=self.id)

    def pull(self, **params):
        return self.client.request("textDocument/diagnostic", textDocument=self.id, **params)

    def diagnostics(self):
        return self.pull()["items"]

    def codes(self):
        return [diagnostic["code"] for diagnostic in self.diagnostics()]

    def pushed(self, **params):
        return self.client.expect("textDocument/publishDiagnostics", uri=self.uri, **params)["params"]

    def hover(self, line, character):
        return self.client.request("textDocument/hover", textDocument=self.id, position=at(line, character))

    def actions(self, selection, **context):
        context = {"diagnostics": [], **context}
        return self.client.request(
            "textDocument/codeAction", textDocument=self.id, range=selection, context=context
        )

    def definition(self, line, character):
        return self.client.request(
            "textDocument/definition", textDocument=self.id, position=at(line, character)
        )
