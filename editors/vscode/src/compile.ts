// Compiles with the user's own compiler, and opens what it made beside the source.
import * as vscode from "vscode";
import type { Middleware } from "vscode-languageclient/node";
import { type Change, type CompileParams, compile, type Output } from "./requests";
import type { Server } from "./server";

/** The server's command, which its code lenses and code actions name. */
const SERVER_COMMAND = "ir-lsp.compile";
const SCHEME = "ir-lsp-output";
const SUFFIXES: Record<string, string> = { cuda: "cu", c: "c", llvm: "ll", python: "py", diff: "diff" };
const COMMANDS: Record<string, string | undefined> = {
  "ir-lsp.compileScript": undefined,
  "ir-lsp.showIr": "ir",
  "ir-lsp.showSource": "source",
  "ir-lsp.showPass": "passes",
  "ir-lsp.showLayouts": "layouts",
};
const UNTRUSTED = "Compiling runs code from this workspace, so it is not available in Restricted Mode.";
const PICTURE_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'";
const RUN = "ir-lsp.runCompiler";

/** The server could show results by standard means, but not read-only, beside the source, or as a picture. */
export const executeCommand: Middleware["executeCommand"] = (command, args, next) =>
  command === SERVER_COMMAND ? vscode.commands.executeCommand(RUN, args[0]) : next(command, args);

/** Read-only documents, which last while they are open. */
class Outputs implements vscode.TextDocumentContentProvider {
  private readonly texts = new Map<string, string>();
  private readonly changed = new vscode.EventEmitter<vscode.Uri>();
  readonly onDidChange = this.changed.event;

  provideTextDocumentContent(uri: vscode.Uri): string {
    return this.texts.get(uri.toString()) ?? "";
  }

  store(source: string, { name, language, text }: Output): vscode.Uri {
    const path = `/${name}.${SUFFIXES[language] ?? "txt"}`;
    const uri = vscode.Uri.from({ scheme: SCHEME, path, query: source });
    this.texts.set(uri.toString(), text);
    this.changed.fire(uri);
    return uri;
  }

  forget(uri: vscode.Uri): void {
    this.texts.delete(uri.toString());
  }
}

export function registerCompiling(server: Server): vscode.Disposable {
  const outputs = new Outputs();
  let picture: vscode.WebviewPanel | undefined;

  async function run(params: CompileParams): Promise<void> {
    if (!vscode.workspace.isTrusted) return void vscode.window.showWarningMessage(UNTRUSTED);
    const client = await server.ready();
    const show = params.show === "layouts" ? "picture" : params.show;
    // A failure here is a cancellation, or an internal error that the server has shown itself.
    const result = await client?.sendRequest(compile, { ...params, show }).catch(() => undefined);
    if (result === undefined) return;
    if (result === null) {
      return void vscode.window.showWarningMessage("The cursor is not in a script, or on a schedule's step.");
    }
    const source = params.textDocument.uri;
    const isShown = show === "passes" ? result.changes.length > 0 : result.output !== null;
    if (isShown && result.accepted) vscode.window.setStatusBarMessage(result.message, 10_000);
    else void announce(result.message, result.accepted, params);
    if (show === "passes") await showChange(source, result.changes);
    else if (result.output?.language === "svg") showPicture(result.output);
    else if (result.output)
      await vscode.window.showTextDocument(outputs.store(source, result.output), beside());
  }

  async function announce(message: string, accepted: boolean | null, params: CompileParams): Promise<void> {
    if (accepted) return void vscode.window.showInformationMessage(message);
    const offers = params.show === "log" ? [] : ["Show Log"];
    if (await vscode.window.showWarningMessage(message, ...offers)) await run({ ...params, show: "log" });
  }

  async function showChange(source: string, changes: Change[]): Promise<void> {
    const items = changes.map((change) => ({ label: change.name, change }));
    const placeHolder = "The passes that changed the function, in order";
    const picked = items.length > 1 ? await vscode.window.showQuickPick(items, { placeHolder }) : items[0];
    if (!picked) return;
    const { name, before, after } = picked.change;
    const side = (when: string, text: string) =>
      outputs.store(source, { name: `${when} ${name}`, language: "python", text });
    const sides = [side("before", before), side("after", after)];
    await vscode.commands.executeCommand("vscode.diff", ...sides, name, beside());
  }

  function showPicture({ name, text }: Output): void {
    if (!picture) {
      picture = vscode.window.createWebviewPanel("ir-lsp.layouts", name, beside());
      picture.onDidDispose(() => {
        picture = undefined;
      });
    }
    picture.title = name;
    // As an image, nothing in the picture can run.
    picture.webview.html =
      `<meta http-equiv="Content-Security-Policy" content="${PICTURE_POLICY}">` +
      `<img alt="Layouts" style="max-width: none; max-height: none" src="data:image/svg+xml;base64,${Buffer.from(text).toString("base64")}">`;
    picture.reveal(undefined, true);
  }

  async function runAtCursor(show: string | undefined): Promise<void> {
    const editor = vscode.window.activeTextEditor;
    const convert = (await server.ready())?.code2ProtocolConverter;
    if (!editor || !convert) return;
    await run({ ...convert.asTextDocumentPositionParams(editor.document, editor.selection.active), show });
  }

  return vscode.Disposable.from(
    vscode.workspace.registerTextDocumentContentProvider(SCHEME, outputs),
    vscode.workspace.onDidCloseTextDocument(({ uri }) => outputs.forget(uri)),
    vscode.commands.registerCommand(RUN, run),
    ...Object.entries(COMMANDS).map(([name, show]) =>
      vscode.commands.registerCommand(name, () => runAtCursor(show)),
    ),
  );
}

function beside() {
  return { viewColumn: vscode.ViewColumn.Beside, preserveFocus: true, preview: true };
}
