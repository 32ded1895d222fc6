import * as vscode from "vscode";
import { registerCompiling } from "./compile";
import { OPEN_SERVER_SETTING, openServerSetting } from "./notice";
import { registerObjectPaths } from "./objectPaths";
import { onDidSelectEnvironment } from "./python";
import { Server } from "./server";
import { SERVER_PATH } from "./settings";
import { showStatus } from "./status";

let running: Server | undefined;

export function activate(context: vscode.ExtensionContext): void {
  const server = new Server(Object.keys(context.extension.packageJSON.contributes.configuration.properties));
  running = server;

  async function start(): Promise<void> {
    await server.restart();
    // A Python extension that fails is in the log by now.
    const listener = await onDidSelectEnvironment(() => server.restart()).catch(() => undefined);
    if (listener) context.subscriptions.push(listener);
  }

  context.subscriptions.push(
    server.log,
    showStatus(server),
    registerObjectPaths(server),
    registerCompiling(server),
    vscode.commands.registerCommand("ir-lsp.restart", () => server.restart()),
    vscode.commands.registerCommand("ir-lsp.showLog", () => server.log.show()),
    vscode.commands.registerCommand(OPEN_SERVER_SETTING, openServerSetting),
    vscode.workspace.onDidGrantWorkspaceTrust(start),
    vscode.workspace.onDidChangeConfiguration((change) => {
      if (change.affectsConfiguration(SERVER_PATH)) void server.restart();
    }),
  );
  void start();
}

export async function deactivate(): Promise<void> {
  await running?.stop();
}
