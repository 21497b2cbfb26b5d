// The four tree views, and the news that makes each one stale.

import * as vscode from "vscode";
import type { Review } from "../review/review";
import type { News, Workbench } from "../session/workbench";
import { Changes } from "./changes";
import { Checkpoints } from "./checkpoints";
import type { List } from "./list";
import { Sessions } from "./sessions";
import { Subsessions } from "./subsessions";

/** The inbox tells of work, but not of a session that another client renames or archives. */
const SESSIONS_POLL_MS = 5000;

export class Views {
  readonly sessions: Sessions;
  readonly subsessions: Subsessions;
  private readonly checkpoints: Checkpoints;
  private readonly changes: Changes;
  private readonly poll: NodeJS.Timeout;
  private readonly sessionsStale = new vscode.EventEmitter<void>();
  readonly onSessionsStale = this.sessionsStale.event;

  constructor(workbench: Workbench, review: Review) {
    this.sessions = new Sessions(workbench);
    this.subsessions = new Subsessions(workbench);
    this.checkpoints = new Checkpoints(workbench);
    this.changes = new Changes(workbench, review);
    review.onChange(this.changes.refresh);
    workbench.onNews((news) => this.take(news));
    this.onSessionsStale(this.sessions.refresh);
    this.poll = setInterval(() => {
      if (vscode.window.state.focused) this.sessionsStale.fire();
    }, SESSIONS_POLL_MS);
  }

  refresh(): void {
    for (const list of this.all()) list.refresh();
    this.sessionsStale.fire();
  }

  dispose(): void {
    clearInterval(this.poll);
    for (const list of this.all()) list.dispose();
  }

  private all(): List[] {
    return [this.sessions, this.subsessions, this.checkpoints, this.changes];
  }

  private take(news: News): void {
    if (news.kind === "switched") {
      this.checkpoints.reset();
      this.changes.reset();
      this.refresh();
    }
    if (news.kind === "state") this.sessions.refresh();
    if (news.kind === "inbox") this.sessionsStale.fire();
    if (news.kind === "tree") this.subsessions.refresh();
    if (news.kind !== "items") return;
    if (news.items.some(({ revertPoint }) => revertPoint)) this.checkpoints.refresh();
    if (news.items.some(({ files }) => files)) this.changes.refresh();
  }
}
