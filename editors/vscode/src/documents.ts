// Which of the editor's documents concern the server.
import * as vscode from "vscode";

export const DOCUMENTS = [{ language: "python" }, { language: "mlir" }, { pattern: "**/*.mlir" }];

const SCRIPT_SIGNS =
  /^[#\s]*(?:from|import) +(?:tvm\w*(?:\.\w+)*(?:\.| +import .*)script|tilelang|tirx_kernels)|@\w+\.(?:prim_func|ir_module)|\baffine_(?:map|set)</m;

/** A guess, for when there is no server to ask. */
export function mayHaveScript(document: vscode.TextDocument): boolean {
  return vscode.languages.match(DOCUMENTS, document) > 0 && SCRIPT_SIGNS.test(document.getText());
}

/** False for an old revision in a diff, and for other text whose mistakes the user cannot mend. */
export function isEditable(uri: vscode.Uri): boolean {
  const { scheme } = notebookOf(uri)?.uri ?? uri;
  return scheme === "untitled" || vscode.workspace.fs.isWritableFileSystem(scheme) === true;
}

function notebookOf(uri: vscode.Uri): vscode.NotebookDocument | undefined {
  return vscode.workspace.notebookDocuments.find((notebook) =>
    notebook.getCells().some((cell) => cell.document.uri.toString() === uri.toString()),
  );
}
