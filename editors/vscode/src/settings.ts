import * as vscode from "vscode";

export const SECTION = "ir-lsp";
export const SERVER_PATH = `${SECTION}.serverPath`;

/**
 * The server's settings among `names` that the user has set, nested at their dots.
 * VS Code would fill in the defaults of the others, which would then override the project's pyproject.toml.
 */
export function chosenSettings(names: string[]): Record<string, unknown> {
  const configuration = vscode.workspace.getConfiguration();
  const chosen: Record<string, unknown> = {};
  for (const name of names) {
    const sources = configuration.inspect(name);
    if (name === SERVER_PATH || (sources?.workspaceValue ?? sources?.globalValue) === undefined) continue;
    const [, key = "", entry] = name.split(".");
    const value = configuration.get(name);
    chosen[key] = entry ? { ...(chosen[key] as object), [entry]: value } : value;
  }
  return chosen;
}
