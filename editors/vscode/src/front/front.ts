// One `sidekeep lsp` process. The language client keeps it told of open buffers.

import * as vscode from "vscode";
import {
  CloseAction,
  ErrorAction,
  LanguageClient,
  RevealOutputChannelOn,
  ShowMessageNotification,
} from "vscode-languageclient/node";
import type { Inbox, Method, Notifications, Params, Result } from "../protocol";
import { inert } from "../wording";
import type { Diagnostics } from "./diagnostics";
import { takeEdits } from "./edits";
import { Obstacle, RECONNECT, SHOW_LOG } from "./problem";
import { launchFront } from "./program";
import { Root } from "./root";

/** Its failures are shown in the chat, with what to do, so it raises no pop-ups of its own. */
class QuietClient extends LanguageClient {
  override error(message: string, data?: unknown): void {
    super.error(message, data, false);
  }
}

export class Front {
  private readonly emitters = new Map<string, vscode.EventEmitter<unknown>>();
  private readonly exited = new vscode.EventEmitter<void>();
  readonly onExit = this.exited.event;
  /** The service gives each one once, so they are kept until the person dismisses them. */
  readonly warnings = new Set<string>();
  inbox: Inbox;

  private constructor(
    private readonly client: LanguageClient,
    readonly folder: vscode.WorkspaceFolder,
    readonly root: Root,
  ) {
    const project = { name: folder.name, path: folder.uri.fsPath };
    this.inbox = { project, entries: [], count: 0, running: 0, summary: "" };
  }

  static async start(
    folder: vscode.WorkspaceFolder,
    log: vscode.OutputChannel,
    diagnostics: Diagnostics,
  ): Promise<Front> {
    const root = new Root(folder.uri);
    const child = await launchFront();
    const client = new QuietClient("sidekeep", "Sidekeep", () => Promise.resolve(child), {
      workspaceFolder: folder,
      documentSelector: [{ scheme: "file" }],
      initializationOptions: { standardUi: false, diagnostics: true },
      outputChannel: log,
      revealOutputChannelOn: RevealOutputChannelOn.Never,
      initializationFailedHandler: () => false,
      errorHandler: {
        error: () => ({ action: ErrorAction.Continue, handled: true }),
        closed: () => ({ action: CloseAction.DoNotRestart, handled: true }),
      },
    });
    // Its warnings name files, and a model chooses those names.
    client.onNotification(ShowMessageNotification.type, ({ message }) => {
      void vscode.window.showWarningMessage(inert(message));
    });
    takeEdits(client);
    diagnostics.answer(client);
    const front = new Front(client, folder, root);
    child.once("exit", () => front.exited.fire());
    try {
      await new Promise<void>((resolve, reject) => {
        child.once("exit", reject);
        client.start().then(resolve, reject);
      });
    } catch {
      child.kill();
      throw new Obstacle({
        title: "Sidekeep did not start",
        message: `\`${child.spawnfile}\` did not answer as Sidekeep does. The log has what it said.`,
        remedies: [SHOW_LOG, RECONNECT],
      });
    }
    return front;
  }

  call<M extends Method>(method: M, params: Params<M>): Promise<Result<M>> {
    return this.client.sendRequest(`sidekeep/${method}`, params);
  }

  /** The language client keeps one handler for each name, so listeners share it. */
  on<N extends keyof Notifications>(
    name: N,
    listener: (params: Notifications[N]) => void,
  ): vscode.Disposable {
    let emitter = this.emitters.get(name);
    if (!emitter) {
      const created = new vscode.EventEmitter<unknown>();
      this.client.onNotification(`sidekeep/${name}`, (params: unknown) => created.fire(params));
      this.emitters.set(name, (emitter = created));
    }
    return emitter.event((params) => listener(params as Notifications[N]));
  }

  /** The service, and any turn in it, goes on. */
  async stop(): Promise<void> {
    this.exited.dispose();
    if (this.client.isRunning()) await this.client.stop().catch(() => undefined);
  }
}
