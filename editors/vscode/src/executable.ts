// Finds the server. A relative path is never followed, since it could lead into the workspace.
import { accessSync, constants, statSync } from "node:fs";
import { homedir } from "node:os";
import * as path from "node:path";

const PROGRAM = "ir-lsp";

/** A setting that names nothing gives nothing: falling back would hide the mistake. */
export function findServer(setting: string, interpreter: string | undefined): string | undefined {
  const named = setting.replace(/^~(?=[/\\])/, homedir);
  if (path.isAbsolute(named)) return firstProgram([named]);
  if (named !== path.basename(named)) return undefined;

  const onPath = (process.env.PATH ?? "").split(path.delimiter);
  const beside = interpreter && !named ? path.dirname(interpreter) : undefined;
  const folders = beside ? [beside, path.join(beside, "Scripts"), ...onPath] : onPath;
  return firstProgram(folders.filter(path.isAbsolute).map((folder) => path.join(folder, named || PROGRAM)));
}

function firstProgram(files: string[]): string | undefined {
  return files
    .flatMap((file) => (process.platform === "win32" ? [`${file}.exe`, file] : [file]))
    .find(isProgram);
}

function isProgram(file: string): boolean {
  try {
    accessSync(file, constants.X_OK);
    return statSync(file).isFile();
  } catch {
    return false;
  }
}
