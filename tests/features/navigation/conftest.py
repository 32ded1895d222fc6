import pytest

from support.lsp_client import PULL, Client

CAPABLE = {
    "workspace": {
        **PULL["workspace"],
        "workspaceEdit": {"documentChanges": True},
        "semanticTokens": {"refreshSupport": True},
    },
    "textDocument": {
        **PULL["textDocument"],
        "codeAction": {"codeActionLiteralSupport": {"codeActionKind": {"valueSet": ["quickfix"]}}},
        "completion": {"completionItem": {"snippetSupport": True}},
        "documentSymbol": {"hierarchicalDocumentSymbolSupport": True},
        "rename": {"prepareSupport": True},
    },
}


@pytest.fixture(scope="package")
def process():
    with Client() as client:
        yield client.initialize(capabilities=CAPABLE)


@pytest.fixture
def editor(process, tmp_path):
    """A server that all tests share, with this test's folder as its workspace."""
    folders = [{"uri": tmp_path.as_uri(), "name": "test"}]
    process.notify("workspace/didChangeWorkspaceFolders", event={"added": folders, "removed": []})
    yield process
    process.notify("workspace/didChangeWorkspaceFolders", event={"added": [], "removed": folders})
    process.configure({})
    process.forget()
