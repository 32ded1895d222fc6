"""Writes the rules' codes into the VS Code extension's manifest, so that the settings editor offers them."""

import json
import re
from pathlib import Path

from ir_lsp.cli.commands.explain import summary
from ir_parser.workspace import RULES

MANIFEST = Path(__file__).parents[1] / "editors/vscode/package.json"
_LIST = re.compile(r'("ir-lsp.rules": \{.*?"properties": \{\n).*?(\n {10}\})', re.DOTALL)


def with_rules(manifest: str) -> str:
    setting = json.loads(manifest)["contributes"]["configuration"]["properties"]["ir-lsp.rules"]
    schemas = {
        code: {**setting["additionalProperties"], "description": summary(RULES[code])} for code in RULES
    }
    rows = ",\n".join(f'{" " * 12}"{code}": {json.dumps(schemas[code])}' for code in sorted(schemas))
    return _LIST.sub(lambda found: found[1] + rows + found[2], manifest, count=1)


if __name__ == "__main__":
    MANIFEST.write_text(with_rules(MANIFEST.read_text(encoding="utf-8")), encoding="utf-8")
