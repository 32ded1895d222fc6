// Object paths, by which TVM's errors name a place: going to one, copying one, and links in the terminal.
import * as vscode from "vscode";
import {
  type LanguageClient,
  type SymbolInformation,
  WorkspaceSymbolRequest,
} from "vscode-languageclient/node";
import { type FailedTest, PytestLogs } from "./pytestLog";
import { locatePath, pathAt } from "./requests";
import type { Server } from "./server";

// Only finds where a path ends. The server reads it.
const PATH = /<root>(?:\.(?:[\p{L}\p{N}_]+|<unknown attribute>)|\[(?:"[^"]*"|[^[\]"])+\])*/gu;

interface PathLink extends vscode.TerminalLink {
  path: string;
  line: string;
  terminal: vscode.Terminal;
}

export function registerObjectPaths(server: Server): vscode.Disposable {
  const logs = new PytestLogs();
  return vscode.Disposable.from(
    logs,
    vscode.commands.registerCommand("ir-lsp.goToObjectPath", () => goTo(server)),
    vscode.commands.registerCommand("ir-lsp.copyObjectPath", () => copy(server)),
    vscode.window.registerTerminalLinkProvider({
      provideTerminalLinks: ({ line, terminal }) =>
        Array.from(line.matchAll(PATH), ({ 0: path, index }) => ({
          path,
          line,
          terminal,
          // VS Code puts a link's text into Markdown, where a leading `<` would garble the tooltip.
          startIndex: index + 1,
          length: path.length - 1,
          tooltip: "Go to object path",
        })),
      handleTerminalLink: async ({ path, line, terminal }: PathLink) => {
        const client = await server.ready();
        if (client) await goToAnyScript(client, path, logs.testsWith(terminal, line));
      },
    }),
  );
}

async function copy(server: Server): Promise<void> {
  const editor = vscode.window.activeTextEditor;
  const client = await server.ready();
  if (!client) return;
  const found = editor && (await client.sendRequest(pathAt, cursor(client, editor)));
  if (!found) {
    void vscode.window.showInformationMessage("There is no object path here. Put the cursor in a script.");
    return;
  }
  await vscode.env.clipboard.writeText(found.path);
  vscode.window.setStatusBarMessage(`Copied ${found.path}`, 5000);
}

async function goTo(server: Server): Promise<void> {
  const editor = vscode.window.activeTextEditor;
  const written = await vscode.window.showInputBox({
    title: "Go to Object Path",
    prompt: "Paste the path, or the error that holds it.",
    placeHolder: "<root>.body.seq[0].value",
    validateInput: (text) => (!text || firstPath(text) ? undefined : "An object path starts with <root>."),
  });
  const path = firstPath(written ?? "");
  const client = path && (await server.ready());
  if (!path || !client) return;
  const found = editor && (await client.sendRequest(locatePath, { ...cursor(client, editor), path }));
  if (editor && found?.exact) {
    await reveal(editor.document.uri, client.protocol2CodeConverter.asRange(found.range));
  } else {
    await goToAnyScript(client, path);
  }
}

function firstPath(text: string): string | undefined {
  return (text.startsWith(".") ? `<root>${text}` : text).match(PATH)?.[0];
}

async function goToAnyScript(client: LanguageClient, path: string, tests: FailedTest[] = []): Promise<void> {
  await loadTabs();
  await Promise.allSettled(tests.map(({ file }) => file && vscode.workspace.openTextDocument(file)));
  const symbols = (await client.sendRequest(WorkspaceSymbolRequest.type, { query: path })) ?? [];
  const found = (symbols as SymbolInformation[]).map(({ containerName, location }) => {
    const uri = client.protocol2CodeConverter.asUri(location.uri);
    const document = vscode.workspace.textDocuments.find((each) => each.uri.toString() === uri.toString());
    return {
      label: containerName ?? "",
      detail: document?.lineAt(location.range.start.line).text.trim() ?? "",
      description: `${vscode.workspace.asRelativePath(uri.fsPath)}:${location.range.start.line + 1}`,
      uri,
      range: client.protocol2CodeConverter.asRange(location.range),
    };
  });
  const isIn = (uri: vscode.Uri, { file }: FailedTest) => file?.fsPath === uri.fsPath;
  const inFile = found.filter(({ uri }) => tests.some((test) => isIn(uri, test)));
  const inTest = inFile.filter(({ uri, label }) =>
    tests.some((test) => isIn(uri, test) && label.startsWith(`${test.name}.`)),
  );
  const places = [inTest, inFile].find((group) => group.length > 0) ?? found;
  if (places.length === 0) {
    void vscode.window.showInformationMessage(
      "No open file has a script with this path. Open its file first.",
    );
    return;
  }
  const place =
    places.length === 1
      ? places[0]
      : await vscode.window.showQuickPick(places, { title: path, matchOnDetail: true });
  if (!place) return;
  await reveal(place.uri, place.range);
  // It says so if the path leads further than the source does.
  vscode.window.setStatusBarMessage(place.label, 10000);
}

/** The server searches open documents, and a restored tab has none until it is shown. */
async function loadTabs(): Promise<void> {
  const inputs = vscode.window.tabGroups.all.flatMap((group) => group.tabs.map((tab) => tab.input));
  const files = inputs.filter((input) => input instanceof vscode.TabInputText).map((input) => input.uri);
  const ours = files.filter((uri) => /\.(py|mlir)$/.test(uri.path));
  await Promise.allSettled(ours.map((uri) => vscode.workspace.openTextDocument(uri)));
}

function cursor(client: LanguageClient, editor: vscode.TextEditor) {
  return client.code2ProtocolConverter.asTextDocumentPositionParams(editor.document, editor.selection.start);
}

async function reveal(uri: vscode.Uri, selection: vscode.Range): Promise<void> {
  await vscode.window.showTextDocument(uri, { selection });
}
