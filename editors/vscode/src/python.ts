// The environment that is selected in Microsoft's Python extension, which need not be installed.
import type { PythonExtension } from "@vscode/python-extension";
import * as vscode from "vscode";

async function environments(): Promise<PythonExtension["environments"] | undefined> {
  // A workspace can bring an environment of its own, and select it.
  if (!vscode.workspace.isTrusted) return undefined;
  const api = await vscode.extensions.getExtension<PythonExtension>("ms-python.python")?.activate();
  return api?.environments;
}

export async function selectedInterpreter(): Promise<string | undefined> {
  const api = await environments();
  const folder = vscode.workspace.workspaceFolders?.[0];
  const selected = await api?.resolveEnvironment(api.getActiveEnvironmentPath(folder));
  return selected?.executable.uri?.fsPath;
}

export async function onDidSelectEnvironment(listener: () => void): Promise<vscode.Disposable | undefined> {
  return (await environments())?.onDidChangeActiveEnvironmentPath(listener);
}
