// Starts and stops the server.
import { homedir } from "node:os";
import * as vscode from "vscode";
import {
  LanguageClient,
  type LanguageClientOptions,
  RevealOutputChannelOn,
  State,
} from "vscode-languageclient/node";
import { executeCommand } from "./compile";
import { DOCUMENTS, isEditable } from "./documents";
import { findServer } from "./executable";
import { Notice } from "./notice";
import { selectedInterpreter } from "./python";
import { replaceBackticks } from "./quotes";
import { chosenSettings, SECTION, SERVER_PATH } from "./settings";

const NOT_FOUND =
  "The ir-lsp server was not found. Install it with 'uv tool install .' or 'pipx install .' in a checkout " +
  `of ir-lsp, or set ${SERVER_PATH}.`;
const BAD_SETTING = `${SERVER_PATH} names no program. It must be an absolute path, or a command on PATH.`;

export class Server {
  readonly log = vscode.window.createOutputChannel(SECTION, { log: true });
  private readonly changed = new vscode.EventEmitter<void>();
  /** Fires when the server starts or stops, and when it has analysed a document. */
  readonly onDidChange = this.changed.event;
  private readonly notice = new Notice();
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
    if (!this.client) this.notice.show("The ir-lsp server is not running.");
    return this.client;
  }

  async stop(): Promise<void> {
    this.notice.hide();
    const client = this.current;
    this.current = undefined;
    await client?.dispose().catch((error) => this.log.warn(`The server did not stop cleanly: ${error}`));
  }

  private async start(): Promise<void> {
    const setting = vscode.workspace.getConfiguration().get(SERVER_PATH, "");
    const interpreter = await selectedInterpreter().catch((error) => {
      this.log.warn(`The Python extension gave no environment: ${error}`);
      return undefined;
    });
    const command = findServer(setting, interpreter);
    if (!command) {
      const problem = setting ? BAD_SETTING : NOT_FOUND;
      this.log.error(problem);
      this.notice.showBesideScript(problem);
      return;
    }
    this.log.info(`Starting ${command}`);
    // Away from the workspace, which a relative entry of PYTHONPATH would otherwise put on Python's path.
    const options = {
      cwd: homedir(),
      env: {
        ...process.env,
        ...(interpreter && { IR_LSP_DEFAULT_PYTHON: interpreter }),
        ...(!vscode.workspace.isTrusted && { IR_LSP_NO_COMPILE: "1" }),
      },
    };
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
      connectionOptions: {
        messageStrategy: {
          handleMessage: (message, next) => {
            replaceBackticks(message);
            return next(message);
          },
        },
      },
      middleware: {
        executeCommand,
        provideCodeLenses: (document, token, next) => (isEditable(document.uri) ? next(document, token) : []),
        handleDiagnostics: (uri, diagnostics, next) => next(uri, isEditable(uri) ? diagnostics : []),
        workspace: {
          configuration: ({ items }) => items.map(() => chosenSettings(this.settingNames)),
          // Without the values, defaults and all, so that the server asks for them.
          didChangeConfiguration: (_, next) => next(undefined),
        },
        provideDiagnostics: async (document, previous, token, next) => {
          const report = await next(document, previous, token);
          this.changed.fire();
          return isEditable(document instanceof vscode.Uri ? document : document.uri) ? report : undefined;
        },
      },
    };
  }
}
