"""A client that was written for the first release still gets its capabilities, requests and settings."""

import pytest

from support.lsp_client import RICH, Client, at, span
from support.scripts import BODY_COLUMN, BODY_LINE, ONE_INDEX, VALID
from support.suites import wrap

PROVIDERS = (
    "completion hover signatureHelp definition references documentHighlight documentSymbol codeAction "
    "workspaceSymbol rename foldingRange selectionRange callHierarchy semanticTokens inlayHint diagnostic"
)
HINTED = {
    "types": ("a.py", wrap("y = R.exp(x)\nreturn y", "relax")),
    "dtypes": ("a.py", wrap("y = A[0, 0] + 1\nA[0, 1] = y")),
    "axes": (
        "a.py",
        wrap(
            'for i in range(8):\n    with T.sblock("b"):\n'
            '        v = T.axis.remap("S", [i])\n        B[v] = 0',
            "s_tir",
        ),
    ),
    "aliases": ("a.mlir", "#a = affine_map<(i) -> (i)>\n%0 = affine.apply #a(%i)\n"),
}


@pytest.fixture(scope="module")
def process():
    with Client() as client:
        yield client.initialize(capabilities=RICH, initializationOptions={"tvmVersion": "0.26"})


@pytest.fixture
def client(process):
    process.configure({})
    yield process
    assert process.shown() == []
    process.forget()


def test_the_capabilities(client):
    assert [name for name in PROVIDERS.split() if not client.capabilities.get(f"{name}Provider")] == []


def test_the_requests_of_its_own(client, tmp_path):
    document = client.open(tmp_path / "a.py", VALID)
    assert document.codes() == []
    info = client.request("irLsp/documentInfo", textDocument=document.id)
    assert (info["profile"], info["installedVersion"], len(info["scripts"])) == ("0.26", None, 1)
    place = {"textDocument": document.id, "position": at(BODY_LINE, BODY_COLUMN + 11)}
    path = client.request("irLsp/pathAt", **place)["path"]
    assert path == "<root>.body.body.body.value"
    found = client.request("irLsp/locatePath", **place, path=path)
    assert (found["range"], found["exact"]) == (span(BODY_LINE, BODY_COLUMN + 10, BODY_COLUMN + 13), True)


@pytest.mark.parametrize("version", ["0.27", "0.26", "0.25", "legacy", "0.11", "0.24", "auto"])
def test_the_release_of_tvm(client, tmp_path, version):
    client.configure({"tvmVersion": version})
    expected = {"0.11": "legacy", "0.24": "legacy", "auto": "0.27"}.get(version, version)
    document = client.open(tmp_path / "a.py", VALID)
    document.pull()  # Diagnostics wait for the new settings.
    assert client.request("irLsp/documentInfo", textDocument=document.id)["profile"] == expected


@pytest.mark.parametrize(
    ("level", "severities"),
    [("error", [1]), ("warning", [2]), ("information", [3]), ("hint", [4]), ("off", [])],
)
def test_the_level_of_a_rule(client, tmp_path, level, severities):
    client.configure({"rules": {"index-count": level}})
    found = client.open(tmp_path / "a.py", ONE_INDEX).diagnostics()
    assert [diagnostic["severity"] for diagnostic in found] == severities


@pytest.mark.parametrize("kind", HINTED)
def test_the_switch_of_an_inlay_hint(client, tmp_path, kind):
    name, text = HINTED[kind]
    document, counts = client.open(tmp_path / name, text), []
    for is_on in (True, False):
        client.configure({"inlayHints": {kind: is_on}})
        whole = {"start": at(0, 0), "end": at(99, 0)}
        counts.append(len(client.request("textDocument/inlayHint", textDocument=document.id, range=whole)))
    assert counts[0] > counts[1]


def test_the_limit_of_shared_memory(client, tmp_path):
    body = "s = T.alloc_shared((128,), T.float32)\ns[t] = X[t]\nX[t] = s[t]"
    document = client.open(tmp_path / "a.py", wrap(body, "tile"))
    assert document.codes() == []
    client.configure({"sharedMemoryLimit": 256})
    assert document.codes() == ["block-limit"]


def test_the_interpreter_and_the_excluded_files(tmp_path, environment_without_tvm):
    python = next(environment_without_tvm.glob("*/python*"))
    options = {"python": str(python), "exclude": ["*_generated.py"]}
    with Client(cache=tmp_path / "cache").initialize(tmp_path, initializationOptions=options) as client:
        assert client.open(tmp_path / "a_generated.py", ONE_INDEX).codes() == []
        assert client.open(tmp_path / "a.py", ONE_INDEX).codes() == ["index-count"]
        assert str(python) in client.expect("window/showMessage")["params"]["message"]
