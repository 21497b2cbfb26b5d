// The chat view: passes the session to its page, and the person's wishes back.

import { basename } from "node:path";
import * as vscode from "vscode";
import { coalesce } from "../coalesce";
import { linesOf } from "../commands/attach";
import { complain } from "../commands/dialogs";
import { problemOf } from "../front/problem";
import type { Attachment, SessionSummary } from "../protocol";
import { pageBefore } from "../session/pages";
import type { News, Workbench } from "../session/workbench";
import type { Views } from "../views/views";
import { titleOf } from "../wording";
import { complete } from "./completions";
import { ACTIONS, type FromPage, type Live, type Surroundings, type ToPage } from "./messages";
import { loadPage } from "./page";

const RECENT_SESSIONS = 4;

export class Chat implements vscode.WebviewViewProvider {
  private view: vscode.WebviewView | undefined;
  private ready = false;
  /** What was meant for the composer before the page had loaded. */
  private early: ToPage[] = [];
  private live: Live[] = [];
  private recent: SessionSummary[] = [];
  private completing: vscode.CancellationTokenSource | undefined;

  constructor(
    private readonly extension: vscode.Uri,
    private readonly workbench: Workbench,
    private readonly views: Views,
  ) {
    workbench.onNews((news) => this.takeNews(news));
    views.subsessions.onLoad(this.update);
    views.onSessionsStale(() => {
      if (this.visible && !workbench.session) void this.listRecent();
    });
  }

  get visible(): boolean {
    return this.view?.visible ?? false;
  }

  resolveWebviewView(view: vscode.WebviewView): void {
    this.view = view;
    view.onDidDispose(() => {
      this.view = undefined;
      this.ready = false;
    });
    view.webview.onDidReceiveMessage((message: FromPage) => this.take(message).catch(complain));
    loadPage(view.webview, this.extension);
  }

  /** Focuses the composer, and adds to it. */
  async compose(addition: { text?: string; attachments?: Attachment[] } = {}): Promise<void> {
    await vscode.commands.executeCommand("sidekeep.chat.focus");
    if (this.ready) this.post({ type: "compose", ...addition });
    else this.early.push({ type: "compose", ...addition });
  }

  /** The focus moves first. A long session is slow to open, and by then the person may be typing elsewhere. */
  async show(sessionId: string | undefined, text?: string): Promise<void> {
    await this.compose({ text });
    await this.workbench.show(sessionId);
  }

  readonly update = coalesce(async () => {
    if (!this.view) return;
    const { session, problem, folder } = this.workbench;
    this.view.description = session && titleOf(session.state);
    this.view.badge = { value: session?.state.approvals.length ?? 0, tooltip: "Waiting for your approval" };
    const surroundings: Surroundings = {
      state: session && { ...session.state, draft: null },
      problem,
      warnings: [...(this.workbench.connected?.warnings ?? [])],
      blocked: this.views.subsessions.blocked,
      recent: this.recent,
      folder: (vscode.workspace.workspaceFolders?.length ?? 0) > 1 ? folder?.name : undefined,
      editor: inEditor(),
      enterSends: vscode.workspace.getConfiguration("sidekeep").get("sendWith") !== "ctrl+enter",
    };
    if (this.ready) await this.view.webview.postMessage({ type: "surroundings", surroundings });
  });

  /** A burst of events crosses to the page as one message. */
  private readonly flush = coalesce(async () => {
    const items = this.live.splice(0);
    if (items.length > 0) await this.view?.webview.postMessage({ type: "live", items });
  }, 30);

  private takeNews(news: News): void {
    if (news.kind === "state") this.update();
    if (!this.ready) return;
    if (news.kind === "switched") this.open();
    if (news.kind === "event" || news.kind === "delta" || news.kind === "notice") {
      this.live.push(news);
      this.flush();
    }
  }

  private open(): void {
    const { session } = this.workbench;
    this.live = [];
    const page = session?.latest ?? { events: [], hasEarlier: false };
    this.post({ type: "open", sessionId: session?.id, page, draft: session?.draft ?? null });
    this.update();
    if (!session) void this.listRecent();
  }

  private async listRecent(): Promise<void> {
    const list = await this.workbench.connected?.call("sessions", {}).catch(() => undefined);
    if (list) this.recent = list.sessions.slice(0, RECENT_SESSIONS);
    this.update();
  }

  private async take(message: FromPage): Promise<unknown> {
    switch (message.type) {
      case "ready":
        this.ready = true;
        this.open();
        return Promise.all(this.early.splice(0).map(async (early) => this.view?.webview.postMessage(early)));
      case "run":
        if (!ACTIONS.includes(message.action)) return;
        return vscode.commands.executeCommand(`sidekeep.${message.action}`, message.subject);
      case "copy":
        return vscode.env.clipboard.writeText(message.text);
      case "dismissWarning":
        this.workbench.connected?.warnings.delete(message.message);
        this.update();
        return;
      case "prompt":
        return this.prompt(message);
      case "complete":
        return this.complete(message.word);
      case "earlier":
        return this.earlier(message.before);
    }
    const { front, id: sessionId } = await this.workbench.shown();
    switch (message.type) {
      case "approve": {
        const { approvalId, decision, reason } = message;
        return front.call("approve", { sessionId, approvalId, decision, reason });
      }
      case "dismiss":
        return front.call("dismissSuggestion", { sessionId, forMessageID: message.forMessageID });
      case "stopCommand":
        return front.call("stopCommand", { sessionId, id: message.id });
    }
  }

  private async prompt({
    text,
    attachments,
    delivery,
  }: Extract<FromPage, { type: "prompt" }>): Promise<void> {
    try {
      const { front, id: sessionId } = await this.workbench.shownOrNew();
      await front.call("prompt", { sessionId, text, attachments, delivery });
      this.post({ type: "sent" });
    } catch (error) {
      this.post({ type: "sent", problem: problemOf(error) });
    }
  }

  /** Each key starts a search of the whole folder, so it ends the one before. */
  private async complete(word: string): Promise<void> {
    this.completing?.cancel();
    const { token } = (this.completing = new vscode.CancellationTokenSource());
    const { connected, folder } = this.workbench;
    const completions =
      connected && folder ? await complete(connected, folder, word, token).catch(() => []) : [];
    if (!token.isCancellationRequested) this.post({ type: "completions", word, completions });
  }

  private async earlier(before: number): Promise<void> {
    const { session } = this.workbench;
    if (!session) return;
    const page = await pageBefore(session.front, session.id, before).catch((error: unknown) => {
      void complain(error);
      return undefined;
    });
    this.post({ type: "earlier", sessionId: session.id, before, page });
  }

  private post(message: ToPage): void {
    void this.view?.webview.postMessage(message);
  }
}

function inEditor(): Surroundings["editor"] {
  const editor = vscode.window.activeTextEditor;
  if (editor?.document.uri.scheme !== "file") return undefined;
  const name = basename(editor.document.fileName);
  if (editor.selection.isEmpty) return { label: name, action: "addFile" };
  const { start, end } = linesOf(editor.selection);
  return { label: `${name}:${start === end ? start : `${start}-${end}`}`, action: "addSelection" };
}
