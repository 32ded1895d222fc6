// The status item: the TVM profile of the active document if it has a script, or that the server is down.
import * as vscode from "vscode";
import { DOCUMENTS, mayHaveScript } from "./documents";
import { type DocumentInfo, documentInfo } from "./requests";
import type { Server } from "./server";
import { SECTION } from "./settings";

const DELAY_MILLISECONDS = 300;
// A command with arguments would be registered anew at each refresh, and a click in between would be lost.
const CHOOSE_RELEASE = "ir-lsp.chooseRelease";

export function showStatus(server: Server): vscode.Disposable {
  const item = vscode.window.createStatusBarItem("profile", vscode.StatusBarAlignment.Right, 100);
  item.name = "ir-lsp";
  let timer: NodeJS.Timeout | undefined;

  function schedule(): void {
    clearTimeout(timer);
    const own = setTimeout(async () => {
      const active = vscode.window.activeTextEditor?.document;
      const document = active && vscode.languages.match(DOCUMENTS, active) ? active : undefined;
      const info = document && (await ask(server, document));
      if (timer !== own) return;
      const hasScripts = Boolean(info?.scripts.length);
      void vscode.commands.executeCommand("setContext", "ir-lsp.hasScripts", hasScripts);
      if (document && server.hasFailed && mayHaveScript(document)) showFailure(item);
      else if (info && hasScripts) showProfile(item, info);
      else item.hide();
    }, DELAY_MILLISECONDS);
    timer = own;
  }

  return vscode.Disposable.from(
    item,
    vscode.commands.registerCommand(CHOOSE_RELEASE, () =>
      vscode.commands.executeCommand("workbench.action.openSettings", `${SECTION}.tvmVersion`),
    ),
    server.onDidChange(schedule),
    vscode.window.onDidChangeActiveTextEditor(schedule),
    { dispose: () => clearTimeout(timer) },
  );
}

async function ask(
  { client }: Server,
  document: vscode.TextDocument,
): Promise<DocumentInfo | null | undefined> {
  const textDocument = client?.code2ProtocolConverter.asTextDocumentIdentifier(document);
  // The server shows its own faults.
  return textDocument && client?.sendRequest(documentInfo, { textDocument }).catch(() => null);
}

function showProfile(item: vscode.StatusBarItem, { profile, installedVersion }: DocumentInfo): void {
  const name = profile.startsWith("tilelang") ? profile.replace("tilelang", "TileLang") : `TVM ${profile}`;
  const source = installedVersion ? `your installation, ${installedVersion}` : "its built-in profile";
  item.text = name;
  item.tooltip = `ir-lsp checks this file as ${name}, by ${source}.`;
  item.command = CHOOSE_RELEASE;
  item.show();
}

function showFailure(item: vscode.StatusBarItem): void {
  item.text = "$(warning) ir-lsp";
  item.tooltip = "The ir-lsp server is not running. Click to see why.";
  item.command = "ir-lsp.showLog";
  item.show();
}
