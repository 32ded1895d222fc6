"""Every request that the server advertises, at any position of a fixture cut off anywhere, gets an answer."""

import random

import pytest

from support.effort import scaled
from support.lsp_client import at
from support.suites import CASES, IMPORTS, wrap

REQUEST_FAILED = -32803
CUTS = scaled(20, 40)
"""For each seed."""

NOT_REQUESTS = {"positionEncoding", "textDocumentSync", "notebookDocumentSync", "workspace", "experimental"}


def requests(here, there):
    """Return the requests about a document, with their parameters, by the capability that advertises them."""
    position = {"position": here}
    selection = {"range": dict(zip(("start", "end"), sorted((here, there), key=place), strict=True))}
    return {
        "callHierarchyProvider": {"prepareCallHierarchy": position},
        "codeActionProvider": {"codeAction": {**selection, "context": {"diagnostics": []}}},
        "codeLensProvider": {"codeLens": {}},
        "completionProvider": {"completion": position},
        "definitionProvider": {"definition": position},
        "diagnosticProvider": {"diagnostic": {}},
        "documentHighlightProvider": {"documentHighlight": position},
        "documentSymbolProvider": {"documentSymbol": {}},
        "executeCommandProvider": {},
        "foldingRangeProvider": {"foldingRange": {}},
        "hoverProvider": {"hover": position},
        "inlayHintProvider": {"inlayHint": selection},
        "referencesProvider": {"references": {**position, "context": {"includeDeclaration": True}}},
        "renameProvider": {"prepareRename": position, "rename": {**position, "newName": "fresh"}},
        "selectionRangeProvider": {"selectionRange": {"positions": [here, there]}},
        "semanticTokensProvider": {
            "semanticTokens/full": {},
            "semanticTokens/full/delta": {"previousResultId": "0"},
            "semanticTokens/range": selection,
        },
        "signatureHelpProvider": {"signatureHelp": position},
        "workspaceSymbolProvider": {},
    }


def place(position):
    return position["line"], position["character"]


def ranges(answer):
    if isinstance(answer, dict) and answer.keys() == {"start", "end"}:
        yield answer
    elif isinstance(answer, dict | list):
        for part in answer.values() if isinstance(answer, dict) else answer:
            yield from ranges(part)


def cut(generator, source):
    """Drop the rest of the file, or the rest of one line. Return the text, and positions worth asking at."""
    offset = generator.randint(len(IMPORTS) if source.startswith(IMPORTS) else 0, len(source))
    rest = "\n" + source[offset:].partition("\n")[2] if generator.random() < 0.5 else ""
    text = source[:offset] + rest

    def position(offset):
        return at(text.count("\n", 0, offset), len(text[:offset].rpartition("\n")[2]))

    nearby = generator.randint(max(offset - 200, 0), min(offset + 50, len(text)))
    anywhere = at(generator.randint(0, text.count("\n") + 2), generator.randint(0, 60))
    return text, position(offset), generator.choice([position(nearby)] * 3 + [anywhere])


def ask_everything(client, document, here, there):
    """Return the answers, and those of the requests that follow from them."""
    table = requests(here, there)
    started = [
        (name, client.start(f"textDocument/{name}", textDocument=document.id, **params))
        for capability in client.capabilities.keys() - NOT_REQUESTS
        for name, params in table[capability].items()
    ]
    answers = {}
    for name, identifier in started:
        response = client.response(identifier)
        is_refusal = name == "rename" and response.get("error", {}).get("code") == REQUEST_FAILED
        assert is_refusal or "error" not in response, (name, response)
        answers[name] = response.get("result")
    for item in answers["prepareCallHierarchy"] or ():
        for direction in ("incomingCalls", "outgoingCalls"):
            client.request(f"callHierarchy/{direction}", item=item)
    for query in ("", "<root>.body.body"):
        client.request("workspace/symbol", query=query)
    client.request("irLsp/documentInfo", textDocument=document.id)
    client.request("irLsp/pathAt", textDocument=document.id, position=here)
    client.request("irLsp/locatePath", textDocument=document.id, position=here, path="<root>.body")
    return answers


def test_the_table_holds_all_that_is_advertised(editor):
    assert editor.capabilities.keys() - NOT_REQUESTS <= requests(at(0, 0), at(0, 0)).keys()


@pytest.mark.parametrize("seed", range(scaled(1, 3)))
def test_every_request_is_answered(seed, editor, tmp_path):
    generator = random.Random(seed)
    for number, case in enumerate(generator.choices(CASES, k=CUTS)):
        folder = tmp_path / str(number)
        for name, source in case.files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(source, encoding="utf-8")
        document = editor.open(folder / "case.py", case.source)
        document.pull()
        text, end, other = cut(generator, case.source)
        document.rewrite(text)
        for here, there in ((end, other), (other, end)):
            try:
                answers = ask_everything(editor, document, here, there)
                assert all(place(each["start"]) <= place(each["end"]) for each in ranges(answers))
            except AssertionError as error:
                error.add_note(f"At {here} of:\n{text}")
                raise
        editor.forget()


@pytest.mark.parametrize(
    "body",
    ["if n == 0:\n    pass\n" + "elif False:\n    pass\n" * 1100 + "B[0] = n", "B[0] = n" + ".a" * 1100],
    ids=["branches", "attributes"],
)
def test_deep_syntax_is_answered(body, editor):
    lines = wrap(body).split("\n")
    end = at(len(lines) - 1, len(lines[-1]))
    assert ask_everything(editor, editor.open("untitled:1", "\n".join(lines)), end, end)["selectionRange"]
