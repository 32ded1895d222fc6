// Tells the user that the server is not running, for as long as that is true.
import * as vscode from "vscode";
import { mayHaveScript } from "./documents";
import { SERVER_PATH } from "./settings";

export const OPEN_SERVER_SETTING = "ir-lsp.openServerSetting";
const ACTIONS = `[Open Settings](command:${OPEN_SERVER_SETTING}) · [Restart Server](command:ir-lsp.restart)`;

export class Notice {
  private close: (() => void) | undefined;

  /** A progress notification is the only kind that an extension can close again. */
  show(message: string): void {
    this.hide();
    const closed = new Promise<void>((resolve) => {
      this.close = resolve;
    });
    const options = { location: vscode.ProgressLocation.Notification, cancellable: true };
    void vscode.window.withProgress(options, (progress) => {
      progress.report({ message: `${message} ${ACTIONS}`, increment: 100 });
      return closed;
    });
  }

  /** The extension starts for any Python file, and most of those have no use for the server. */
  showBesideScript(message: string): void {
    this.hide();
    const listener = vscode.window.onDidChangeVisibleTextEditors(() => this.showBesideScript(message));
    this.close = () => listener.dispose();
    if (vscode.window.visibleTextEditors.some(({ document }) => mayHaveScript(document))) this.show(message);
  }

  hide(): void {
    this.close?.();
    this.close = undefined;
  }
}

/** A remote window lists a machine's settings only on its Remote tab. */
export async function openServerSetting(): Promise<void> {
  const command = vscode.env.remoteName ? "openRemoteSettings" : "openSettings";
  await vscode.commands.executeCommand(`workbench.action.${command}`, { query: SERVER_PATH });
}
