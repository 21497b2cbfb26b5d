// The chat view: passes the session to its page, and the person's wishes back.

import { basename } from "node:path";
import * as vscode from "vscode";
import { coalesce } from "../coalesce";
import { linesOf } from "../commands/attach";
import type { Parts } from "../commands/command";
import { complain } from "../commands/dialogs";
import { request, runLine, showResult } from "../commands/run";
import type { Front } from "../front/front";
import { needsModel, problemOf } from "../front/problem";
import type { Delivery, Item, SessionSummary } from "../protocol";
import type { Session } from "../session/session";
import type { News, Workbench } from "../session/workbench";
import { count, titleOf } from "../wording";
import { complete } from "./completions";
import {
  ACTIONS,
  type Addition,
  type Answer,
  type FromPage,
  type Live,
  type Page,
  type Problem,
  type Surroundings,
  type ToPage,
} from "./messages";
import { loadPage } from "./page";

const RECENT_SESSIONS = 4;
const PAGE_ITEMS = 150;

export class Chat implements vscode.WebviewViewProvider {
  private view: vscode.WebviewView | undefined;
  private ready = false;
  /** What was meant for the composer before the page had loaded. */
  private early: ToPage[] = [];
  private live: Live[] = [];
  /** Set while a first page is read. What happens meanwhile waits in `live`, and the page sorts it in. */
  private opening: symbol | undefined;
  private notes: Item[] = [];
  private recent: SessionSummary[] = [];
  private unready: Problem | undefined;
  /** The front that was last found to have a model. Asking takes a request to each provider. */
  private hasModel: Front | undefined;
  /** The composer writes for a session that has not begun. */
  private isBlank = false;
  private handingOver = Promise.resolve();
  private opened = Promise.resolve();
  private readonly visibility = new vscode.EventEmitter<void>();
  readonly onVisibility = this.visibility.event;
  private shownQuestion: string | undefined;
  private completing: vscode.CancellationTokenSource | undefined;

  private readonly workbench: Workbench;
  private readonly parts: Parts;

  constructor(
    private readonly extension: vscode.Uri,
    others: Omit<Parts, "chat">,
  ) {
    const { workbench, views, review, unsent } = others;
    this.workbench = workbench;
    this.parts = { ...others, chat: this };
    review.onChange(this.update);
    unsent.onComments(this.update);
    workbench.onNews((news) => this.takeNews(news));
    views.subsessions.onLoad(this.update);
    views.onSessionsStale(() => {
      if (this.visible && !workbench.session) void this.listRecent();
    });
  }

  get visible(): boolean {
    return this.view?.visible ?? false;
  }

  /** The session on show has news, which the person is looking at. It is about to leave the inbox. */
  get isNewsInSight(): boolean {
    const { connected, session } = this.workbench;
    const entry = connected?.inbox.entries.find(({ sessionId }) => sessionId === session?.id);
    const isNews = entry !== undefined && entry.needsYou && entry.kind !== "question";
    return isNews && this.visible && vscode.window.state.focused;
  }

  resolveWebviewView(view: vscode.WebviewView): void {
    this.view = view;
    view.onDidDispose(() => {
      this.view = undefined;
      this.ready = false;
    });
    view.onDidChangeVisibility(() => this.visibility.fire());
    this.visibility.fire();
    view.webview.onDidReceiveMessage((message: FromPage) => this.take(message).catch(complain));
    loadPage(view.webview, this.extension);
  }

  /** Focuses the composer, and adds to it. */
  async compose(addition: Addition = {}): Promise<void> {
    await this.tellComposer({ type: "compose", ...addition });
  }

  async focusQuestion(): Promise<void> {
    await this.tellComposer({ type: "focusQuestion" });
  }

  /** Whether this question has been in sight to its end. */
  hasShown(questionId: string): boolean {
    return this.visible && this.shownQuestion === questionId;
  }

  /** Sends this text, or else the composer's, as a prompt with the attachments that wait there. */
  async submit(text: string | undefined, delivery: Delivery): Promise<void> {
    await this.tellComposer({ type: "submit", text, delivery });
  }

  /** The focus moves first. A long session is slow to open, and by then the person may be typing elsewhere. */
  async show(sessionId: string | undefined, position?: number): Promise<void> {
    await this.compose();
    await this.workbench.show(sessionId);
    if (position === undefined) return;
    await this.opened;
    await this.tellComposer({ type: "seek", position });
  }

  showNotes(notes: Item[]): void {
    this.notes = notes;
    this.update();
  }

  async answer({ questionId, option, text }: Answer): Promise<void> {
    const { front, id: sessionId } = await this.workbench.shown();
    await front.call("answer", { sessionId, questionId, option, text });
  }

  readonly update = coalesce(async () => {
    if (!this.view) return;
    const { session, problem, folder, connected } = this.workbench;
    const needing = this.workbench.needing - Number(this.isNewsInSight);
    this.view.description = session && titleOf(session.state);
    this.view.badge = { value: needing, tooltip: `${count(needing, "session")} waiting for you` };
    const { views, review, unsent } = this.parts;
    const entries = connected?.inbox.entries ?? [];
    const surroundings: Surroundings = {
      state: session && { ...session.state, draft: null },
      problem,
      warnings: [...(connected?.warnings ?? [])],
      blocked: views.subsessions.blocked,
      needing: entries.filter(({ needsYou, sessionId }) => needsYou && sessionId !== session?.id),
      review: review.totals,
      comments: unsent.comments,
      recent: this.recent,
      notes: this.notes,
      project: folder?.name,
      hasOtherFolders: (vscode.workspace.workspaceFolders?.length ?? 0) > 1,
      unready: session ? undefined : this.unready,
      editor: inEditor(),
      enterSends: vscode.workspace.getConfiguration("sidekeep").get("sendWith") !== "ctrl+enter",
    };
    if (this.ready) await this.view.webview.postMessage({ type: "surroundings", surroundings });
  });

  /** A burst of news crosses to the page as one message. */
  private readonly flush = coalesce(async () => {
    const news = this.opening ? [] : this.live.splice(0);
    if (news.length > 0) await this.view?.webview.postMessage({ type: "live", news });
  }, 30);

  private async tellComposer(message: ToPage): Promise<void> {
    await vscode.commands.executeCommand("sidekeep.chat.focus");
    await this.handingOver;
    if (this.ready) this.post(message);
    else this.early.push(message);
  }

  private takeNews(news: News): void {
    if (news.kind === "state" || news.kind === "inbox") this.update();
    if (news.kind === "switched") {
      this.notes = [];
      this.unready = undefined;
      this.shownQuestion = undefined;
    }
    if (
      !this.ready ||
      news.kind === "state" ||
      news.kind === "tree" ||
      news.kind === "inbox" ||
      news.kind === "review"
    )
      return;
    if (news.kind === "switched") this.handOverComposer(news.wasDeleted);
    if (news.kind === "switched" || (news.kind === "items" && news.earlierChanged)) {
      this.opened = this.open();
    } else {
      this.live.push(news);
      this.flush();
    }
  }

  /** A session that a prompt or a setting has just begun goes on with what was being written for it. */
  private handOverComposer(wasDeleted = false): void {
    const reading = this.parts.unsent.shown();
    const isFresh = this.workbench.session?.state.title === "";
    this.handingOver = this.handingOver.then(async () => {
      const written = await reading;
      if (!written) return;
      const { owner, text, attachments, sessionId } = written;
      const takesOver = wasDeleted || (this.isBlank && isFresh);
      this.isBlank = sessionId === undefined;
      this.post({ type: "unsent", owner, unsent: { text, attachments }, takesOver });
    });
  }

  private async open(): Promise<void> {
    const { session } = this.workbench;
    const opening = (this.opening = Symbol());
    const draft = session?.draft ?? null;
    this.live = [...(session?.outputs.values() ?? [])].map((output) => ({ output }));
    // If the page cannot be read, the button for earlier messages tries again.
    const page = (session && (await readPage(session))) ?? { items: [], hasMore: session !== undefined };
    if (opening !== this.opening) return;
    this.opening = undefined;
    this.post({ type: "open", sessionId: session?.id, page, draft });
    this.flush();
    this.update();
    if (!session) void this.listRecent();
  }

  private async listRecent(): Promise<void> {
    const list = await this.workbench.connected?.call("sessions", {}).catch(() => undefined);
    if (list) this.recent = list.sessions.slice(0, RECENT_SESSIONS);
    this.update();
    if (list?.sessions.length === 0) await this.checkModel();
  }

  /** A newcomer learns that there is no model before writing a prompt. */
  private async checkModel(): Promise<void> {
    const front = this.workbench.connected;
    if (!front || front === this.hasModel) return;
    this.unready = await front.call("models", {}).then((list) => {
      if (!list.default) return needsModel();
      this.hasModel = front;
      return undefined;
    }, problemOf);
    this.update();
  }

  private async take(message: FromPage): Promise<unknown> {
    switch (message.type) {
      case "ready":
        await this.workbench.settled();
        this.ready = true;
        this.handOverComposer();
        await (this.opened = this.open());
        await this.handingOver;
        return Promise.all(this.early.splice(0).map(async (early) => this.view?.webview.postMessage(early)));
      case "unsent":
        this.parts.unsent.change(message.owner, message);
        return;
      case "shown":
        this.shownQuestion = message.questionId;
        return;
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
      case "line":
        return this.runLine(message.text, message.typedWith);
      case "answer":
        return this.answer(message);
      case "complete":
        return this.complete(message.word);
      case "earlier":
        return this.earlier(message.before);
    }
    const { front, id: sessionId } = await this.workbench.shown();
    switch (message.type) {
      case "dismiss":
        return front.call("dismissSuggestion", { sessionId, forMessageID: message.forMessageID });
      case "dropQueued":
        return front.call("interrupt", { sessionId, turnId: message.turnId });
    }
  }

  private async prompt({
    text,
    attachments,
    delivery,
  }: Extract<FromPage, { type: "prompt" }>): Promise<void> {
    this.showNotes([]);
    try {
      const { front, id: sessionId } = await this.workbench.shownOrNew();
      await front.call("prompt", { sessionId, text, attachments, delivery });
      this.post({ type: "sent" });
    } catch (error) {
      this.post({ type: "sent", problem: problemOf(error) });
    }
  }

  /** A line that was typed goes back to the composer if it is refused. */
  private async runLine(text: string, typedWith: Delivery | undefined): Promise<void> {
    const { parts } = this;
    if (!typedWith) return runLine(parts, text);
    const result = await request(parts, text, { typedWith }).catch((error: unknown) => {
      this.post({ type: "sent", problem: problemOf(error) });
    });
    if (!result) return;
    this.post({ type: "sent" });
    await showResult(parts, result, { typedWith });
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

  private async earlier(before: number | undefined): Promise<void> {
    const { session } = this.workbench;
    if (session)
      this.post({ type: "earlier", sessionId: session.id, before, page: await readPage(session, before) });
  }

  private post(message: ToPage): void {
    void this.view?.webview.postMessage(message);
  }
}

async function readPage({ front, id }: Session, beforePosition?: number): Promise<Page | undefined> {
  const reading = front.call("transcript", { sessionId: id, beforePosition, limit: PAGE_ITEMS });
  return reading.catch((error: unknown) => void complain(error));
}

function inEditor(): Surroundings["editor"] {
  const editor = vscode.window.activeTextEditor;
  if (editor?.document.uri.scheme !== "file") return undefined;
  const name = basename(editor.document.fileName);
  if (editor.selection.isEmpty) return { label: name, action: "addFile" };
  const { start, end } = linesOf(editor.selection);
  return { label: `${name}:${start === end ? start : `${start}-${end}`}`, action: "addSelection" };
}
