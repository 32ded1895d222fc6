"""Whatever the server registers is tried, so a new request is covered without a word here."""

import random

import pytest

from support.lsp_client import RICH, Client, at, frame, span
from support.scripts import (
    BODY_COLUMN,
    BODY_LINE,
    IMPORTER,
    ONE_INDEX,
    THREE_AXES,
    TWO_AXES,
    UNDEFINED,
    VALID,
    kernel,
)

CANCELLED, INVALID_PARAMS, INTERNAL_ERROR = -32800, -32602, -32603
MLIR = "#map = affine_map<(d0) -> (d0 + d1)>\n" * 5
WRONG = [None, True, -1, 2**31 - 1, 2**70, 1.5, "", "\0\ud800", [], [None], {}, {"a": 1}]


@pytest.fixture
def requests(probed):
    methods = probed.request("probe/methods")
    found = [name for name in methods if not ("/did" in name or name.startswith(("probe/", "initial")))]
    # These run a compiler, and `test_compile.py` tries them.
    found = [name for name in found if not name.endswith(("/compile", "/executeCommand", "/cancel"))]
    assert {"textDocument/rename", "textDocument/codeAction", "irLsp/locatePath"} <= {*found}
    return found


def parameters(method, uri, line=BODY_LINE, column=BODY_COLUMN):
    """Return what any request needs. Each takes its own fields from this, and passes over the rest."""
    position, selection = at(line, column), span(line, column, column + 1)
    data = {"uri": uri}
    if method.endswith("/resolve"):
        return {"label": "A", "title": "Fix", "position": position, "data": data}
    item = {
        "name": "fill",
        "kind": 12,
        "uri": uri,
        "range": selection,
        "selectionRange": selection,
        "data": data,
    }
    return {
        "textDocument": {"uri": uri},
        "position": position,
        "positions": [position],
        "range": selection,
        "item": item,
        "context": {"diagnostics": [], "includeDeclaration": True, "triggerKind": 1, "isRetrigger": False},
        "newName": "B",
        "query": "fill",
        "path": "<root>.body",
        "previousResultId": "1",
    }


def spoilt(value):
    """Yield copies of a JSON value in which one part is wrong or missing."""
    yield from WRONG
    if isinstance(value, dict):
        for key, item in value.items():
            yield {other: kept for other, kept in value.items() if other != key}
            yield from ({**value, key: wrong} for wrong in spoilt(item))
    elif isinstance(value, list) and value:
        yield from ([wrong] for wrong in spoilt(value[0]))


def error_codes(client, calls):
    """Send every call at once, and return the error that each gets, if any."""
    identifiers = [f"call {number}" for number in range(len(calls))]
    for identifier, (method, params) in zip(identifiers, calls, strict=True):
        client.write(frame(id=identifier, method=method, params=params))
    return [client.response(identifier).get("error", {}).get("code") for identifier in identifiers]


@pytest.mark.parametrize(
    ("suffix", "text"), [(".py", ONE_INDEX), (".mlir", MLIR), (".py", "")], ids=["py", "mlir", "empty"]
)
@pytest.mark.parametrize(
    "uri",
    [
        "untitled:1",
        "file:///c%3A/a%20b/100%25",
        "file:///C:/x",
        "file:///no/é😀%00%ff/x",
        "odd://[/x",
    ],
)
def test_every_request_is_answered_before_during_and_after_a_document(probed, requests, uri, suffix, text):
    calls = [(method, parameters(method, uri + suffix)) for method in requests]
    codes = error_codes(probed, calls)
    document = probed.open(uri + suffix, text)
    codes += error_codes(probed, calls)
    document.close()
    codes += error_codes(probed, calls)
    assert not {*codes} & {INVALID_PARAMS, INTERNAL_ERROR}
    assert probed.shown() == []


@pytest.mark.parametrize(
    "body",
    [
        "if i == 0: A[i, j] = 0.0\n"
        + "        elif i == 1: A[i, j] = 0.0\n" * 400
        + "        else: A[i] = 0.0",
        "A[i, j] = 0.0\n" + "        T.attr(0, 'key', 1)\n" * 400 + "        A[i] = 0.0",
        "A[i] = i" + " + j" * 1200,
    ],
    ids=["elif", "concise scopes", "sum"],
)
@pytest.mark.long
def test_every_request_is_answered_at_the_bottom_of_deep_code(probed, requests, path, body):
    document = probed.open(path, kernel(body))
    line, column = BODY_LINE + body.count("\n"), kernel(body).splitlines()[-1].index("A[i]")
    calls = [(method, parameters(method, document.uri, line, column)) for method in requests]
    assert INTERNAL_ERROR not in error_codes(probed, calls)
    assert "index-count" in document.codes()


def test_every_request_survives_bad_parameters(probed, requests, path):
    rng, document = random.Random(0), probed.open(path, ONE_INDEX)
    for method in requests:
        variants = list(spoilt(parameters(method, document.uri)))
        calls = [(method, params) for params in rng.sample(variants, 60)]
        codes = error_codes(probed, calls)
        assert [call for call, code in zip(calls, codes, strict=True) if code == INTERNAL_ERROR] == []
    assert [message for message in probed.shown() if "internal error" in message] == []


@pytest.mark.long
def test_every_notification_survives_bad_parameters(path):
    rng, uri = random.Random(0), path.as_uri()
    item = {"uri": uri, "languageId": "python", "version": 1, "text": VALID}
    changes, cell = [{"range": span(0, 0, 1), "text": "x"}], {"kind": 2, "document": uri}
    structure = {"array": {"start": 0, "deleteCount": 1, "cells": [cell]}, "didOpen": [item]}
    folder = {"uri": path.parent.as_uri(), "name": "folder"}
    notebook = {"uri": f"{uri}.ipynb", "notebookType": "jupyter", "version": 1, "cells": [cell]}
    cells = {"structure": structure, "textContent": [{"document": item, "changes": changes}]}
    valid = {
        "textDocument/didOpen": {"textDocument": item},
        "textDocument/didChange": {"textDocument": item, "contentChanges": changes},
        "textDocument/didSave": {"textDocument": item},
        "textDocument/didClose": {"textDocument": item},
        "notebookDocument/didOpen": {"notebookDocument": notebook, "cellTextDocuments": [item]},
        "notebookDocument/didChange": {"notebookDocument": notebook, "change": {"cells": cells}},
        "notebookDocument/didClose": {"notebookDocument": notebook, "cellTextDocuments": [item]},
        "workspace/didChangeWatchedFiles": {"changes": [{"uri": uri, "type": 2}]},
        "workspace/didChangeWorkspaceFolders": {"event": {"added": [folder], "removed": [folder]}},
    }
    with Client() as client:
        client.initialize(capabilities=RICH)
        for method, params in valid.items():
            variants = list(spoilt(params))
            for wrong in (*rng.sample(variants, min(80, len(variants))), params):
                client.write(frame(method=method, params=wrong))
                client.request("textDocument/diagnostic", textDocument={"uri": uri})
        assert client.open(path, ONE_INDEX).codes() == ["index-count"]


def test_every_request_can_be_cancelled(probed, requests, path):
    document = probed.open(path, ONE_INDEX + "# stall\n")
    for method in requests:
        identifier = probed.start(method, **parameters(method, document.uri))
        probed.notify("$/cancelRequest", id=identifier)
        # One that needs no analysis may have been answered already.
        assert probed.response(identifier).get("error", {"code": CANCELLED})["code"] == CANCELLED
    document.rewrite(UNDEFINED)
    assert document.codes() == ["undefined-name"]


@pytest.mark.long
def test_any_value_of_any_setting_is_survived(path):
    settings = {
        "tvmVersion": "0.27",
        "rules": {"undefined-name": "warning"},
        "exclude": ["other.py"],
        "python": "",
        "inlayHints": {"types": True},
        "sharedMemoryLimit": 1024,
    }
    with Client() as client:
        document = client.initialize().open(path, ONE_INDEX)
        for section in spoilt(settings):
            client.configure(section)
            assert document.codes() == ["index-count"], section


@pytest.mark.parametrize("seed", range(5))
def test_after_any_burst_the_screen_shows_the_last_texts(pushing, tmp_path, seed):
    rng, sizes = random.Random(seed), tmp_path / "sizes.py"
    sizes.write_text(TWO_AXES)
    choices = {sizes: [TWO_AXES, THREE_AXES]}
    choices |= {tmp_path / f"{name}.py": [VALID, ONE_INDEX, UNDEFINED, IMPORTER, IMPORTER] for name in "abc"}
    documents, texts, screen = {}, {}, {}
    for _ in range(40):
        path = rng.choice([*choices])
        texts[path] = rng.choice(choices[path])
        if path not in documents:
            documents[path] = pushing.open(path, texts[path])
        elif rng.random() < 0.3:
            documents.pop(path).close()
            del texts[path]
        else:
            documents[path].rewrite(texts[path])
        if rng.random() < 0.2:
            pushing.sync()
    faults = {ONE_INDEX: ["index-count"], UNDEFINED: ["undefined-name"]}
    faults[IMPORTER] = ["index-count"] * (texts.get(sizes) == THREE_AXES)
    expected = {path.as_uri(): faults[text] for path, text in texts.items() if faults.get(text)}

    # The worker takes jobs in order, and an import's change takes two rounds to reach its importers.
    idle = pushing.open("untitled:idle", "")
    for _ in range(3):
        idle.hover(0, 0)
    for pushed in pushing.taken("textDocument/publishDiagnostics"):
        screen[pushed["uri"]] = [diagnostic["code"] for diagnostic in pushed["diagnostics"]]
    assert {
        uri: codes for uri, codes in screen.items() if codes and uri.startswith(tmp_path.as_uri())
    } == expected
