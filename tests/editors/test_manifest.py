"""The VS Code extension's manifest repeats facts of the server, and must keep up with them."""

import json
import re

import vscode_rules
from ir_lsp import __version__
from ir_lsp.settings import INLAY_HINTS, Configuration
from ir_parser.catalog.releases.profile import PROFILES, SUCCESSORS
from ir_parser.workspace import RULES
from support.folders import ROOT
from support.lsp_client import Client

MANIFEST = json.loads((ROOT / "editors/vscode/package.json").read_text(encoding="utf-8"))
SETTINGS = MANIFEST["contributes"]["configuration"]["properties"]


def test_it_has_the_server_s_version():
    assert MANIFEST["version"] == __version__


def test_it_offers_every_documented_setting_and_no_other():
    table = (ROOT / "docs/settings.md").read_text(encoding="utf-8").partition("\n## ")[0]
    offered = {name.split(".")[1] for name in SETTINGS} - {"serverPath"}
    assert offered == set(re.findall(r"^\| `(\w+)`", table, re.MULTILINE))
    assert {name.split(".")[2] for name in SETTINGS if ".inlayHints." in name} == set(INLAY_HINTS)
    assert set(SETTINGS["ir-lsp.tvmVersion"]["enum"]) == {"auto", *PROFILES, *SUCCESSORS}


def test_the_server_accepts_every_level_of_a_rule():
    problems = []
    for level in SETTINGS["ir-lsp.rules"]["additionalProperties"]["enum"]:
        Configuration(problems.append).set_section({"rules": {"index-count": level}})
    assert problems == []


def test_it_lists_every_rule():
    assert set(SETTINGS["ir-lsp.rules"]["properties"]) == set(RULES), "run tools/vscode_rules.py"
    manifest = vscode_rules.MANIFEST.read_text(encoding="utf-8")
    assert vscode_rules.with_rules(manifest) == manifest, "run tools/vscode_rules.py"


def test_no_workspace_can_name_a_program():
    assert SETTINGS["ir-lsp.serverPath"]["scope"] == SETTINGS["ir-lsp.python"]["scope"] == "machine"


def test_it_declares_the_server_s_own_token_modifiers():
    with Client() as client:
        legend = client.initialize().capabilities["semanticTokensProvider"]["legend"]
    declared = {modifier["id"] for modifier in MANIFEST["contributes"]["semanticTokenModifiers"]}
    assert set(legend["tokenModifiers"]) - {"declaration", "readonly", "modification"} == declared
