// Follows one session: its state, its latest events and the reply that is arriving.

import * as vscode from "vscode";
import type { Page } from "../chat/messages";
import { coalesce } from "../coalesce";
import type { Front } from "../front/front";
import { isPassing } from "../front/problem";
import type { Attached, Delta, Draft, Event, SessionState } from "../protocol";
import { fromFirstReply, PAGE_EVENTS, pageBefore } from "./pages";
import { endsDraft, withDelta } from "./draft";

export type Change =
  | { kind: "state" }
  | { kind: "tree" }
  | { kind: "event"; event: Event }
  | { kind: "delta"; delta: Delta }
  | { kind: "notice"; message: string };

export class Session {
  state: SessionState;
  draft: Draft | null;
  /** Enough for a chat view that opens later to start from. */
  latest: Page = { events: [], hasEarlier: false };

  private readonly changed = new vscode.EventEmitter<Change>();
  readonly onChange = this.changed.event;
  private readonly subscriptions: vscode.Disposable[];
  readonly id: string;

  private constructor(
    readonly front: Front,
    attached: Attached,
  ) {
    this.id = attached.sessionId;
    this.state = attached.state;
    this.draft = attached.state.draft;
    this.subscriptions = [
      this.changed,
      front.on("event", (event) => {
        if (event.session_id === this.id) this.takeEvent(event);
      }),
      front.on("delta", (delta) => {
        if (delta.sessionId !== this.id) return;
        this.draft = withDelta(this.draft, delta);
        this.changed.fire({ kind: "delta", delta });
      }),
      front.on("assist", this.refresh),
      front.on("treeChanged", () => this.changed.fire({ kind: "tree" })),
      front.on("notice", ({ sessionId, code, message }) => {
        if (sessionId === this.id && isPassing(code)) this.changed.fire({ kind: "notice", message });
      }),
    ];
  }

  static async open(front: Front, sessionId: string): Promise<Session> {
    const attached = await front.call("attach", { sessionId });
    // The language client hands over one message a tick, so the session listens before the next is due.
    const session = new Session(front, attached);
    try {
      const { events, hasEarlier } = await pageBefore(front, sessionId, attached.sequence + 1);
      session.latest = { events: [...events, ...session.latest.events], hasEarlier };
      return session;
    } catch (error) {
      session.close();
      throw error;
    }
  }

  readonly refresh = coalesce(async () => {
    // The last good state stays, and the next event asks again.
    const answer = await this.front.call("state", { sessionId: this.id }).catch(() => undefined);
    if (!answer) return;
    this.state = answer.state;
    this.changed.fire({ kind: "state" });
  });

  private takeEvent(event: Event): void {
    if (endsDraft(event)) this.draft = null;
    this.latest.events.push(event);
    if (this.latest.events.length > 2 * PAGE_EVENTS) {
      const events = fromFirstReply(this.latest.events.slice(-PAGE_EVENTS));
      if (events) this.latest = { events, hasEarlier: true };
    }
    this.changed.fire({ kind: "event", event });
    this.refresh();
  }

  close(): void {
    for (const subscription of this.subscriptions) subscription.dispose();
    // A front that has gone is detached already.
    this.front.call("detach", { sessionId: this.id }).catch(() => undefined);
  }
}
