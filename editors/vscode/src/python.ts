// The environment that is selected in Microsoft's Python extension, which need not be installed.
import type { PythonExtension } from "@vscode/python-extension";
import * as vscode from "vscode";

export interface Environment {
  interpreter: string;
  /** What activating it would set. The server looks for TVM by these. */
  variables: NodeJS.ProcessEnv;
}

async function environments(): Promise<PythonExtension["environments"] | undefined> {
  // A workspace can bring an environment of its own, and select it.
  if (!vscode.workspace.isTrusted) return undefined;
  const api = await vscode.extensions.getExtension<PythonExtension>("ms-python.python")?.activate();
  return api?.environments;
}

export async function selectedEnvironment(): Promise<Environment | undefined> {
  const api = await environments();
  const folder = vscode.workspace.workspaceFolders?.[0];
  const selected = await api?.resolveEnvironment(api.getActiveEnvironmentPath(folder));
  if (!selected?.executable.uri) return undefined;
  const prefix = selected.executable.sysPrefix;
  const isConda = selected.environment?.type === "Conda";
  return {
    interpreter: selected.executable.uri.fsPath,
    variables: isConda ? { CONDA_PREFIX: prefix, VIRTUAL_ENV: undefined } : { VIRTUAL_ENV: prefix },
  };
}

export async function onDidSelectEnvironment(listener: () => void): Promise<vscode.Disposable | undefined> {
  return (await environments())?.onDidChangeActiveEnvironmentPath(listener);
}
