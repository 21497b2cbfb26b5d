// Which folder and which session this window shows, and what keeps it from showing one.

import * as vscode from "vscode";
import type { Problem } from "../chat/messages";
import type { Diagnostics } from "../front/diagnostics";
import { Front } from "../front/front";
import { isPassing, Obstacle, problemOf, RECONNECT, SHOW_LOG } from "../front/problem";
import type { Inbox } from "../protocol";
import { type Change, Session } from "./session";

export type News = Change | { kind: "inbox"; front: Front } | { kind: "switched"; wasDeleted?: boolean };

const UNTRUSTED: Problem = {
  title: "This folder is not trusted",
  message: "Sidekeep edits files and runs commands, so it starts only in a folder that you trust.",
  remedies: [{ label: "Manage Workspace Trust", action: "manageTrust" }],
};
const NO_FOLDER: Problem = {
  title: "No folder is open",
  message: "Sidekeep works in a project's folder.",
  remedies: [{ label: "Open a folder", action: "openFolder" }],
};
const FRONT_EXITED: Problem = {
  title: "The connection to Sidekeep was lost",
  message: "The session is safe, and a running turn goes on.",
  remedies: [RECONNECT, SHOW_LOG],
};
const SERVICE_STOPPED: Problem = {
  title: "Sidekeep's service was stopped",
  message: "Reconnecting starts it again, and an open turn then goes on.",
  remedies: [RECONNECT],
};

export class Workbench {
  folder: vscode.WorkspaceFolder | undefined;
  session: Session | undefined;
  /** Why there is no working connection. What was on show stays. */
  problem: Problem | undefined;

  private current: Front | undefined;
  /** A folder's front outlasts a switch, so that an agent there still sees unsaved text. */
  private readonly fronts = new Map<string, Front>();
  private queue: Promise<unknown> = Promise.resolve();
  private readonly news = new vscode.EventEmitter<News>();
  readonly onNews = this.news.event;

  constructor(
    private readonly memory: vscode.Memento,
    private readonly log: vscode.OutputChannel,
    private readonly diagnostics: Diagnostics,
  ) {}

  get connected(): Front | undefined {
    return this.current;
  }

  get allFronts(): Front[] {
    return [...this.fronts.values()];
  }

  /** How many sessions need the person, in all the folders that this window has been to. */
  get needing(): number {
    return this.allFronts.reduce((sum, { inbox }) => sum + inbox.count, 0);
  }

  frontOf(folder: vscode.WorkspaceFolder): Front | undefined {
    return this.fronts.get(folder.uri.toString());
  }

  /** Waits for any switch that is under way. */
  async settled(): Promise<void> {
    await this.queue;
  }

  async front(): Promise<Front> {
    await this.settled();
    return this.requireFront();
  }

  async shown(): Promise<Session> {
    await this.front();
    if (!this.session) throw new Error("No session is open. Send a prompt, or switch to one.");
    return this.session;
  }

  /** A session is created only when there is something to put in it. The empty name checks the default model. */
  shownOrNew(): Promise<Session> {
    return this.inTurn(async () => {
      const front = this.requireFront();
      if (this.session) return this.session;
      const { sessionId } = await front.call("createSession", { model: "" });
      const session = await Session.open(front, sessionId);
      this.adopt(session);
      return session;
    });
  }

  /** With no id, the next prompt begins a session. */
  show(sessionId: string | undefined): Promise<void> {
    return this.inTurn(async () => {
      const front = this.requireFront();
      if (sessionId === this.session?.id) return;
      this.adopt(sessionId ? await Session.open(front, sessionId) : undefined);
    });
  }

  /** Stops showing a session that is deleted or archived. */
  leave(sessionId: string, wasDeleted = false): Promise<void> {
    return this.inTurn(() => {
      if (sessionId === this.session?.id) this.adopt(undefined, wasDeleted);
    });
  }

  connect(chosen?: vscode.WorkspaceFolder): Promise<void> {
    return this.inTurn(() => this.connectTo(chosen));
  }

  reconnect(): Promise<void> {
    return this.inTurn(async () => {
      await this.stop();
      await this.connectTo(undefined);
    });
  }

  async stop(): Promise<void> {
    const fronts = this.allFronts;
    this.fronts.clear();
    this.current = undefined;
    await Promise.all(fronts.map((front) => front.stop()));
  }

  private async connectTo(chosen: vscode.WorkspaceFolder | undefined): Promise<void> {
    const folders = vscode.workspace.workspaceFolders ?? [];
    const wanted = chosen?.uri.toString() ?? this.memory.get<string>("folder");
    const folder = folders.find(({ uri }) => uri.toString() === wanted) ?? folders[0];
    if (folder?.uri.toString() !== this.folder?.uri.toString()) {
      this.session?.close();
      this.session = this.current = undefined;
    } else if (this.current) {
      return;
    }
    this.folder = folder;
    try {
      if (!vscode.workspace.isTrusted) throw new Obstacle(UNTRUSTED);
      if (!folder) throw new Obstacle(NO_FOLDER);
      void this.memory.update("folder", folder.uri.toString());
      const running = this.frontOf(folder);
      const front = (this.current = running ?? (await this.launch(folder)));
      const urgent = running ? undefined : this.mostUrgent(front.inbox);
      const sessionId = this.session?.id ?? urgent ?? (await this.lastShown(front));
      this.adopt(sessionId ? await Session.open(front, sessionId) : undefined);
    } catch (error) {
      this.problem = problemOf(error);
      this.news.fire({ kind: this.session ? "state" : "switched" });
    }
  }

  private async launch(folder: vscode.WorkspaceFolder): Promise<Front> {
    const front = await Front.start(folder, this.log, this.diagnostics);
    this.fronts.set(folder.uri.toString(), front);
    front.onExit(() => {
      this.fronts.delete(folder.uri.toString());
      if (front !== this.current) return;
      this.current = undefined;
      this.report(FRONT_EXITED);
    });
    front.on("stopping", () => {
      if (front === this.current && this.session) this.report(SERVICE_STOPPED);
    });
    front.on("notice", ({ sessionId, code, message }) => {
      if (code === "SESSION_NOT_FOUND") {
        void this.leave(sessionId, true);
      } else if (!isPassing(code)) {
        front.warnings.add(message);
        this.news.fire({ kind: "state" });
      }
    });
    front.on("items", () => {
      if (front === this.current && this.problem === SERVICE_STOPPED) this.report(undefined);
    });
    const takeInbox = (inbox: Inbox): void => {
      front.inbox = inbox;
      this.news.fire({ kind: "inbox", front });
    };
    front.on("inbox", takeInbox);
    // The chat is of use without an inbox, and says more about a store that cannot be read.
    await front
      .call("watch", {})
      .then(takeInbox, (error: unknown) => front.warnings.add(problemOf(error).message));
    return front;
  }

  /** Of sessions that are equally urgent, the person returns to the one that they left. */
  private mostUrgent({ entries, next }: Inbox): string | undefined {
    const remembered = entries.find(({ sessionId }) => sessionId === this.memory.get(this.memoryKey()));
    return next && remembered?.kind === entries[0]?.kind ? remembered?.sessionId : (next ?? undefined);
  }

  /** The session that was on show, else the latest. An empty id remembers that none was. */
  private async lastShown(front: Front): Promise<string | undefined> {
    const remembered = this.memory.get<string>(this.memoryKey());
    if (remembered === "") return undefined;
    const { sessions } = await front.call("sessions", {});
    return (sessions.find(({ sessionId }) => sessionId === remembered) ?? sessions[0])?.sessionId;
  }

  private adopt(session: Session | undefined, wasDeleted = false): void {
    this.session?.close();
    this.session = session;
    this.problem = undefined;
    session?.onChange((change) => this.news.fire(change));
    void this.memory.update(this.memoryKey(), session?.state.node?.rootId ?? session?.id ?? "");
    this.news.fire({ kind: "switched", wasDeleted });
  }

  private report(problem: Problem | undefined): void {
    this.problem = problem;
    this.news.fire({ kind: "state" });
  }

  private memoryKey(): string {
    return `session ${this.folder?.uri.toString() ?? ""}`;
  }

  private requireFront(): Front {
    if (!this.current) throw new Obstacle(this.problem ?? FRONT_EXITED);
    return this.current;
  }

  private inTurn<T>(work: () => T | Promise<T>): Promise<T> {
    const done = this.queue.then(work);
    this.queue = done.catch(() => undefined);
    return done;
  }
}
