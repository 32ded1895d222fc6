// Starts and stops the server.
import { homedir } from "node:os";
import * as vscode from "vscode";
import {
  LanguageClient,
  type LanguageClientOptions,
  RevealOutputChannelOn,
  State,
} from "vscode-languageclient/node";
import { findServer } from "./executable";
import { selectedEnvironment } from "./python";
import { chosenSettings, SECTION, SERVER_PATH } from "./settings";

export const DOCUMENTS = [{ language: "python" }, { language: "mlir" }, { pattern: "**/*.mlir" }];

const NOT_FOUND =
  "The ir-lsp server was not found. Run `pip install .` in a checkout of ir-lsp, with Python 3.11 or later. " +
  `Then select that environment, put it on PATH, or set ${SERVER_PATH}.`;
const BAD_SETTING = `${SERVER_PATH} names no program. It must be an absolute path, or a command on PATH.`;

export class Server {
  readonly log = vscode.window.createOutputChannel(SECTION, { log: true });
  private readonly changed = new vscode.EventEmitter<void>();
  /** Fires when the server starts or stops, and when it has analysed a document. */
  readonly onDidChange = this.changed.event;
  private current: LanguageClient | undefined;
  private restarts = Promise.resolve();
  private isRestarting = false;

  constructor(private readonly settingNames: string[]) {}

  get client(): LanguageClient | undefined {
    return this.current?.isRunning() ? this.current : undefined;
  }

  get hasFailed(): boolean {
    return !this.isRestarting && (this.current?.state ?? State.Stopped) !== State.Running;
  }

  /** Restarts run one after another, so that no process is left behind. */
  restart(): Promise<void> {
    this.restarts = this.restarts.then(async () => {
      this.isRestarting = true;
      await this.stop();
      await this.start().catch((error) => this.log.error(error));
      this.isRestarting = false;
      this.changed.fire();
    });
    return this.restarts;
  }

  /** The client, once any restart is over. If there is none, the user is told. */
  async ready(): Promise<LanguageClient | undefined> {
    await this.restarts;
    if (!this.client) void this.complain("The ir-lsp server is not running.");
    return this.client;
  }

  async stop(): Promise<void> {
    const client = this.current;
    this.current = undefined;
    await client?.dispose().catch((error) => this.log.warn(`The server did not stop cleanly: ${error}`));
  }

  private async start(): Promise<void> {
    const setting = vscode.workspace.getConfiguration().get(SERVER_PATH, "");
    const environment = await selectedEnvironment().catch((error) => {
      this.log.warn(`The Python extension gave no environment: ${error}`);
      return undefined;
    });
    const command = findServer(setting, environment?.interpreter);
    if (!command) {
      void this.complain(setting ? BAD_SETTING : NOT_FOUND);
      return;
    }
    this.log.info(`Starting ${command}`);
    // Away from the workspace, which a relative entry of PYTHONPATH would otherwise put on Python's path.
    const options = { cwd: homedir(), env: { ...process.env, ...environment?.variables } };
    this.current = new LanguageClient(SECTION, { command, args: ["--stdio"], options }, this.clientOptions());
    this.current.onDidChangeState(() => this.changed.fire());
    await this.current.start();
  }

  private clientOptions(): LanguageClientOptions {
    return {
      documentSelector: DOCUMENTS,
      outputChannel: this.log,
      // The server shows its own faults, and a request that a restart cuts off is none.
      revealOutputChannelOn: RevealOutputChannelOn.Never,
      middleware: {
        workspace: {
          configuration: ({ items }) => items.map(() => chosenSettings(this.settingNames)),
          // Without the values, defaults and all, so that the server asks for them.
          didChangeConfiguration: (_, next) => next(undefined),
        },
        provideDiagnostics: async (document, previous, token, next) => {
          const report = await next(document, previous, token);
          this.changed.fire();
          return report;
        },
      },
    };
  }

  private async complain(message: string): Promise<void> {
    this.log.error(message);
    const choice = await vscode.window.showErrorMessage(message, "Restart Server", "Open Settings");
    if (choice === "Restart Server") await this.restart();
    if (choice === "Open Settings") {
      await vscode.commands.executeCommand("workbench.action.openSettings", SERVER_PATH);
    }
  }
}
