"""Settings: their sources, their changes, and bad values."""

import pytest

from ir_lsp.gitignore import IgnorePatterns
from ir_lsp.settings import Configuration
from ir_parser.diagnostics.model import Severity
from support.lsp_client import PULL, Client, frame
from support.scripts import BODY_COLUMN, BODY_LINE, ONE_INDEX


def write_project(folder, table):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "pyproject.toml").write_text(f"[tool.ir-lsp]\n{table}\n")


def level(name):
    return {"rules": {"index-count": name}}


def severities(document):
    return [found["severity"] for found in document.diagnostics()]


@pytest.fixture
def problems():
    return []


@pytest.fixture
def configuration(problems):
    return Configuration(problems.append)


def test_the_section_overrides_the_options_which_override_the_project(tmp_path, path):
    write_project(tmp_path, 'rules.index-count = "warning"')
    with Client() as client:
        client.section = level("hint")
        document = client.initialize(tmp_path, initializationOptions=level("information")).open(
            path, ONE_INDEX
        )
        assert severities(document) == [4]
        client.configure(None)
        assert severities(document) == [4]
        client.configure({})
        assert severities(document) == [3]
        client.expect("workspace/diagnostic/refresh")

        client.configure({"exclude": ["/kernel.py"]})
        assert severities(document) == []
        assert document.hover(BODY_LINE, BODY_COLUMN)
        assert client.shown() == []


def test_a_client_may_push_its_section_and_watch_files(path):
    dynamic = {"dynamicRegistration": True}
    workspace = {"didChangeWatchedFiles": dynamic, "didChangeConfiguration": dynamic}
    with Client() as client:
        document = client.initialize(capabilities={"workspace": workspace}).open(path, ONE_INDEX)
        registrations = client.expect("client/registerCapability")["params"]["registrations"]
        assert {entry["method"]: entry["registerOptions"] for entry in registrations} == {
            "workspace/didChangeConfiguration": {"section": "ir-lsp"},
            "workspace/didChangeWatchedFiles": {
                "watchers": [{"globPattern": "**/*.py"}, {"globPattern": "**/pyproject.toml"}]
            },
        }
        assert document.pushed()["diagnostics"]
        client.notify("workspace/didChangeConfiguration", settings={"ir-lsp": level("off")})
        assert document.pushed()["diagnostics"] == []
        assert client.taken("workspace/configuration") == []


def test_a_failed_or_late_section_holds_nothing_up(path):
    with Client() as client:
        client.held.add("workspace/configuration")
        document = client.initialize(capabilities=PULL).open(path, ONE_INDEX)
        client.write(
            frame(id=client.expect("workspace/configuration")["id"], error={"code": 1, "message": "no"})
        )
        assert severities(document) == [1]

        client.configure(None)
        assert severities(document) == [1]
        client.write(frame(id=client.expect("workspace/configuration")["id"], result=[level("hint")]))
        client.expect("workspace/diagnostic/refresh")
        assert severities(document) == [4]


def test_a_changed_project_takes_effect_at_the_next_save(pushing, tmp_path, path):
    document = pushing.open(path, ONE_INDEX)
    assert document.pushed()["diagnostics"]
    write_project(tmp_path, 'rules.index-count = "off"')
    pushing.notify("textDocument/didSave", textDocument=document.id)
    assert document.pushed()["diagnostics"] == []


def test_a_bad_value_is_shown_once_and_costs_that_value_alone(client, tmp_path, path):
    write_project(tmp_path, 'tvmVersion = "9.1"\nrules.index-count = "warning"')
    document = client.open(path, ONE_INDEX)
    assert severities(document) == severities(document) == [2]
    [message] = client.shown()
    assert message.startswith(str(tmp_path / "pyproject.toml"))
    assert message.endswith('not "9.1"; using "auto"')


@pytest.mark.parametrize(
    ("values", "problem"),
    [
        ("fast", 'the settings must be a table, not "fast"'),
        ({"tvmVersion": 0.27}, 'not the number 0.27; using "auto"'),
        ({"tvm_version": "auto"}, "did you mean `tvmVersion`?"),
        ({"rules": ["syntax"]}, "`rules` must be a table"),
        ({"rules": {"index-cuont": "off"}}, "did you mean `index-count`?"),
        ({"rules": {"syntax": ["off"]}}, 'must be "error", "warning", "information", "hint" or "off"'),
        ({"exclude": "build"}, "`exclude` must be a list"),
        ({"exclude": [1]}, "is not a gitignore pattern"),
        ({"exclude": ["!"]}, "is not a gitignore pattern"),
        ({"python": True}, "`python` must be the path of an interpreter"),
    ],
)
def test_a_bad_value_is_explained(configuration, problems, values, problem):
    configuration.set_section(values)
    [message] = problems
    assert problem in message
    settings = configuration.settings(None)
    assert (settings.tvm_version, settings.rules, settings.python) == ("auto", {}, None)
    assert settings.exclude in (None, IgnorePatterns())


@pytest.mark.parametrize("values", [None, [], {"rules": []}, {"python": None, "rules": {"syntax": None}}])
def test_the_ways_to_say_nothing_are_no_problem(configuration, problems, values):
    configuration.set_options(values)
    assert configuration.settings(None).rules == {}
    assert problems == []


def test_the_nearest_project_with_our_table_holds_and_rules_merge_by_code(configuration, tmp_path):
    write_project(tmp_path, 'rules.syntax = "off"')
    write_project(
        tmp_path / "a", 'tvmVersion = "0.27"\nrules = {index-count = "hint", redefinition = "hint"}'
    )
    (tmp_path / "a/b").mkdir()
    (tmp_path / "a/b/pyproject.toml").write_text("[tool.other]\n")
    configuration.set_options({"rules": {"redefinition": "off"}})
    settings = configuration.settings(tmp_path / "a/b")
    assert settings.tvm_version == "0.27"
    assert settings.rules == {"index-count": Severity.HINT, "redefinition": None}


def test_exclude_is_relative_to_where_it_was_set(configuration, tmp_path):
    def excluded(name):
        return configuration.settings((tmp_path / name).parent).excludes(tmp_path / name)

    configuration.roots = [tmp_path]
    write_project(tmp_path / "a", 'exclude = ["/gen/*", "!keep.py"]')
    assert [excluded(name) for name in ("a/gen/x.py", "a/gen/keep.py", "gen/x.py")] == [True, False, False]
    configuration.set_section({"exclude": ["/gen"]})
    assert [excluded(name) for name in ("a/gen/x.py", "gen/x.py")] == [False, True]


def test_only_the_editor_names_an_interpreter(configuration, problems, tmp_path):
    write_project(tmp_path, 'python = "tools/python"')
    assert configuration.settings(tmp_path).python is None
    configuration.set_options({"python": "python3"})
    assert configuration.settings(tmp_path).python == "python3"
    [message] = problems
    assert "`python` is ignored" in message


@pytest.mark.parametrize("content", [b"[tool.ir-lsp", b"\xff"])
def test_a_broken_project_is_reported_once(configuration, problems, tmp_path, content):
    (tmp_path / "pyproject.toml").write_bytes(content)
    assert (
        configuration.settings(tmp_path) == configuration.settings(tmp_path) == configuration.settings(None)
    )
    [message] = problems
    assert "not valid TOML" in message


def test_inlay_hints_are_on_until_a_source_switches_them_off(tmp_path, configuration, problems):
    assert configuration.settings(tmp_path).inlay_hints == {
        "types",
        "dtypes",
        "axes",
        "aliases",
        "extents",
        "layouts",
    }
    write_project(tmp_path, "inlayHints = {types = false, axes = false}")
    configuration.set_section({"inlayHints": {"axes": True, "dtypes": False, "aliases": "no", "type": True}})
    assert configuration.settings(tmp_path).inlay_hints == {"axes", "aliases", "extents", "layouts"}
    assert problems == [
        'ir-lsp settings: `inlayHints.aliases` must be true or false, not "no"',
        "ir-lsp settings: there is no inlay hint `type`; did you mean `types`?",
    ]


@pytest.mark.parametrize("bad", [0, -1, True, 1.5, "48K"])
def test_the_shared_memory_limit_is_a_positive_whole_number(tmp_path, configuration, problems, bad):
    assert configuration.settings(tmp_path).shared_memory_limit is None
    write_project(tmp_path, "sharedMemoryLimit = 49152")
    configuration.set_section({"sharedMemoryLimit": bad})
    assert configuration.settings(tmp_path).shared_memory_limit == 49152
    assert len(problems) == 1
