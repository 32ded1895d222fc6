"""Navigation through the real process."""

from support.lsp_client import PUSH, Client, at, span
from support.marked import MODULE, script

REQUEST_FAILED = -32803
REFRESH = "workspace/semanticTokens/refresh"

LIBRARY = script("@T.inline\ndef clear(buffer):\n    buffer[0] = 0.0\n")
USER = script("""
    from library import clear
    @T.prim_func
    def f(A: T.Buffer((8,))):
        "😀"; clear(A)
        A[1] = A[2]
    """)


def ask(document, method, *position, **params):
    params |= {"position": at(*position)} if position else {}
    return document.client.request(f"textDocument/{method}", textDocument=document.id, **params)


def saved(folder, **sources):
    for name, source in sources.items():
        (folder / f"{name}.py").write_text(source, encoding="utf-8")
    return [(folder / f"{name}.py").as_uri() for name in sources]


def names(client, query):
    found = client.request("workspace/symbol", query=query)
    return [
        (each["name"], each.get("containerName"), each["location"]["uri"].rpartition("/")[2])
        for each in found
    ]


def decoded(client, data):
    legend = client.capabilities["semanticTokensProvider"]["legend"]
    found, line, column = {}, 0, 0
    for index in range(0, len(data), 5):
        down, right, length, kind, bits = data[index : index + 5]
        line, column = line + down, right if down else column + right
        modifiers = [name for bit, name in enumerate(legend["tokenModifiers"]) if bits >> bit & 1]
        found[line, column, length] = ".".join([legend["tokenTypes"][kind], *modifiers])
    return found


def test_rename_edits_open_files_as_they_are_and_the_others_as_saved(editor, tmp_path):
    library, closed, edited = saved(tmp_path, library=LIBRARY, closed=USER, edited="")
    other = editor.open(edited, "")
    other.rewrite("\n" + USER)
    edit = ask(editor.open(library, LIBRARY), "rename", 5, 6, newName="wipe")
    changes = {
        each["textDocument"]["uri"]: (
            each["textDocument"]["version"],
            [one["range"] for one in each["edits"]],
        )
        for each in edit["documentChanges"]
    }
    assert changes == {
        library: (1, [span(5, 4, 9)]),
        closed: (None, [span(4, 20, 25), span(7, 10, 15)]),
        edited: (2, [span(5, 20, 25), span(8, 10, 15)]),
    }


def test_a_refusal_is_the_reply_and_no_message(editor):
    document = editor.open("untitled:1", USER)
    assert ask(document, "prepareRename", 8, 4) == span(8, 4, 5)
    assert ask(document, "prepareRename", 6, 12) is None
    request = editor.start(
        "textDocument/rename", textDocument=document.id, position=at(8, 4), newName="clear"
    )
    error = editor.response(request)["error"]
    assert error["code"] == REQUEST_FAILED
    assert error["message"] == "`A` cannot be renamed to `clear`: it would capture the `clear` on line 8."
    assert editor.shown() == []


def test_a_mistake_whose_rule_is_off_does_not_stop_a_rename(editor):
    editor.configure({"rules": {"index-count": "off"}})
    document = editor.open("untitled:1", USER.replace("A[2]", "A[2, 2]"))
    assert document.codes() == []
    assert len(ask(document, "rename", 8, 4, newName="B")["documentChanges"][0]["edits"]) == 4


def test_references_and_highlights(editor, tmp_path):
    library, user = saved(tmp_path, library=LIBRARY, user=USER)
    document = editor.open(user, USER)

    def references(declared):
        found = ask(document, "references", 7, 10, context={"includeDeclaration": declared})
        return [(each["uri"], each["range"]["start"]["line"]) for each in found]

    assert references(True) == [(user, 4), (user, 7), (library, 5)]
    assert references(False) == [(user, 4), (user, 7)]
    found = ask(document, "documentHighlight", 8, 4)
    assert [(each["range"], each["kind"]) for each in found] == [
        (span(6, 6, 7), 3),
        (span(7, 16, 17), 2),
        (span(8, 4, 5), 3),
        (span(8, 11, 12), 2),
    ]


def test_a_changed_exclusion_narrows_the_next_search(editor, tmp_path):
    library, _ = saved(tmp_path, library=LIBRARY, user=USER)
    document = editor.open(library, LIBRARY)
    assert len(ask(document, "references", 5, 6, context={"includeDeclaration": True})) == 3
    assert names(editor, "f") == [("f", None, "user.py")]
    (tmp_path / "pyproject.toml").write_text('[tool.ir-lsp]\nexclude = ["user.py"]\n')
    assert len(ask(document, "references", 5, 6, context={"includeDeclaration": True})) == 1
    assert names(editor, "f") == []


def test_tokens_in_full_by_range_and_as_a_change(editor, tmp_path):
    _, user = saved(tmp_path, library=LIBRARY, user=USER)
    document = editor.open(user, USER)
    full = ask(document, "semanticTokens/full")
    assert decoded(editor, full["data"]) == {
        (6, 4, 1): "function.declaration",
        (6, 6, 1): "parameter.declaration.buffer",
        (7, 10, 5): "macro",
        (7, 16, 1): "parameter.buffer",
        (8, 4, 1): "parameter.buffer",
        (8, 11, 1): "parameter.buffer",
    }
    part = ask(document, "semanticTokens/range", range=span(8, 0, 15))
    assert list(decoded(editor, part["data"])) == [(8, 4, 1), (8, 11, 1)]

    document.edit(8, 0, 0, "    for i in range(8): A[i] = 0.0\n")
    (edit,) = ask(document, "semanticTokens/full/delta", previousResultId=full["resultId"])["edits"]
    full["data"][edit["start"] : edit["start"] + edit["deleteCount"]] = edit["data"]
    assert len(edit["data"]) == 15
    assert full["data"] == ask(document, "semanticTokens/full/delta", previousResultId="stale")["data"]


def test_tokens_and_diagnostics_follow_an_imported_file_and_the_settings(editor, tmp_path):
    library, user = saved(tmp_path, library="def clear(buffer): ...\n", user=USER)
    document = editor.open(user, USER)

    def state():
        data = ask(document, "semanticTokens/full")["data"]
        return decoded(editor, data).get((7, 10, 5)), document.codes()

    def refreshed():
        editor.expect(REFRESH)
        editor.expect("workspace/diagnostic/refresh")
        return state()

    assert state() == (None, [])
    saved(tmp_path, library=LIBRARY.replace("[0]", "[0, 0]"))
    editor.notify("workspace/didChangeWatchedFiles", changes=[{"uri": library, "type": 2}])
    assert refreshed() == ("macro", ["index-count"])
    editor.configure({"rules": {"index-count": "off"}})
    assert refreshed() == ("macro", [])
    editor.open(library, "clear = print\n")
    assert refreshed() == (None, [])


def test_plain_python_gets_no_answer_so_that_the_python_servers_stands(editor):
    document = editor.open("untitled:1", "@cache\ndef f(x):\n    return x\n")
    for method in ("semanticTokens/full", "foldingRange"):
        assert ask(document, method) is None
    for method in ("documentHighlight", "prepareRename", "prepareCallHierarchy"):
        assert ask(document, method, 2, 11) is None
    assert ask(document, "selectionRange", positions=[at(2, 11)]) is None
    assert ask(document, "documentSymbol") == []


def test_outline_folds_and_selections(editor):
    document = editor.open("untitled:1", MODULE)
    clear, module = ask(document, "documentSymbol")
    assert (clear["detail"], clear["selectionRange"]) == ("@T.macro (target, at)", span(5, 4, 9))
    assert [(each["name"], len(each.get("children", ()))) for each in module["children"]] == [
        ("total", 1),
        ("main", 0),
    ]
    assert ask(document, "foldingRange")[0] == {"startLine": 5, "endLine": 7}
    inside, outside = ask(document, "selectionRange", positions=[at(7, 15), at(0, 3)])
    assert (inside["range"], inside["parent"]["range"]) == (span(7, 15, 17), span(7, 8, 18))
    assert outside == {"range": span(0, 3, 3)}


def test_a_client_without_nesting_gets_a_flat_outline():
    with Client() as client:
        found = ask(client.initialize(capabilities=PUSH).open("untitled:1", MODULE), "documentSymbol")
        assert [(each["name"], each.get("containerName")) for each in found[2:4]] == [
            ("Module", None),
            ("total", "Module"),
        ]


def test_workspace_symbols_come_from_open_and_saved_files(editor, tmp_path):
    _, edited, _ = saved(tmp_path, closed=MODULE, edited=MODULE, plain="@cache\ndef total(): ...\n")
    editor.open(edited, MODULE.replace("total", "subtotal"))
    assert names(editor, "total") == [("total", "Module", "closed.py"), ("subtotal", "Module", "edited.py")]
    assert names(editor, "subtotal.sum") == [("sum", "Module.subtotal", "edited.py")]
    saved(tmp_path, closed=MODULE.replace("total", "other_total"))
    assert names(editor, "ottl") == [("other_total", "Module", "closed.py")]


def test_the_call_hierarchy_reaches_files_that_are_not_open(editor, tmp_path):
    library, user, other = saved(tmp_path, library=LIBRARY, user=USER, other=USER)
    (clear,) = ask(editor.open(user, USER), "prepareCallHierarchy", 7, 10)
    assert (clear["uri"], clear["selectionRange"]) == (library, span(5, 4, 9))
    callers = {
        each["from"]["uri"]: each for each in editor.request("callHierarchy/incomingCalls", item=clear)
    }
    assert callers.keys() == {user, other}
    for caller in callers.values():
        assert caller["fromRanges"] == [span(7, 10, 15)]
        called = editor.request("callHierarchy/outgoingCalls", item=caller["from"])
        assert called == [{"to": clear, "fromRanges": [span(7, 10, 15)]}]
