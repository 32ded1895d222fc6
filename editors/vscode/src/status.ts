// The status item: the TVM profile of the active document if it has a script, or that the server is down.
import * as vscode from "vscode";
import { type DocumentInfo, documentInfo } from "./requests";
import { DOCUMENTS, type Server } from "./server";
import { SECTION } from "./settings";

const DELAY_MILLISECONDS = 300;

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
      if (document && server.hasFailed) showFailure(item);
      else if (info && hasScripts) showProfile(item, info);
      else item.hide();
    }, DELAY_MILLISECONDS);
    timer = own;
  }

  return vscode.Disposable.from(
    item,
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
  item.command = {
    title: "Choose the TVM release",
    command: "workbench.action.openSettings",
    arguments: [`${SECTION}.tvmVersion`],
  };
  item.show();
}

function showFailure(item: vscode.StatusBarItem): void {
  item.text = "$(warning) ir-lsp";
  item.tooltip = "The ir-lsp server is not running. Click to see why.";
  item.command = "ir-lsp.showLog";
  item.show();
}
