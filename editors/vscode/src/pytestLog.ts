// Remembers what pytest printed in each terminal, since a link is told only the text of its own line.
import { stripVTControlCharacters } from "node:util";
import * as vscode from "vscode";

const LONGEST_LOG = 2_000_000;
const HEADER = /^_+ (?:ERROR at \w+ of )?(\w[\w.]*)(?:\[.*\])? _+\r?$/m;
const FRAME = /^(\S.*?\.py):\d+:/m;

export interface FailedTest {
  /** The test's name after that of its class, as in `TestFuse.test_twice`. */
  name: string;
  file: vscode.Uri | undefined;
}

export class PytestLogs implements vscode.Disposable {
  private readonly logs = new WeakMap<vscode.Terminal, { text: string; folder: vscode.Uri | undefined }>();
  private readonly listener = vscode.window.onDidStartTerminalShellExecution(
    async ({ terminal, execution }) => {
      if (!execution.commandLine.value.includes("pytest")) return;
      const log = { text: "", folder: execution.cwd ?? vscode.workspace.workspaceFolders?.[0]?.uri };
      this.logs.set(terminal, log);
      for await (const output of execution.read()) log.text = (log.text + output).slice(-LONGEST_LOG);
    },
  );

  /** Returns the tests, in the terminal's latest run, whose failure holds a line. */
  testsWith(terminal: vscode.Terminal, line: string): FailedTest[] {
    const { text = "", folder } = this.logs.get(terminal) ?? {};
    const parts = stripVTControlCharacters(text).split(HEADER);
    const found: FailedTest[] = [];
    for (let index = 1; index < parts.length; index += 2) {
      const output = parts[index + 1]?.split(/^={3,} /m)[0] ?? "";
      if (!output.includes(line.trim())) continue;
      const written = FRAME.exec(output)?.[1]?.replaceAll("\\", "/");
      const isAbsolute = /^(\/|\w:)/.test(written ?? "");
      const file =
        folder && written
          ? isAbsolute
            ? folder.with({ path: vscode.Uri.file(written).path })
            : vscode.Uri.joinPath(folder, written)
          : undefined;
      found.push({ name: parts[index] ?? "", file });
    }
    return found;
  }

  dispose(): void {
    this.listener.dispose();
  }
}
