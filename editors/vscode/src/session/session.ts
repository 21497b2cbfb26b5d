// Follows one session: its state, the items that change, and the reply that is arriving.

import * as vscode from "vscode";
import type { Front } from "../front/front";
import { isPassing } from "../front/problem";
import type { Attached, Delta, Draft, Item, LiveOutput, SessionState } from "../protocol";
import { afterItems, isUnderWay, withDelta } from "./draft";

export type Change =
  | { kind: "state" }
  | { kind: "tree" }
  | { kind: "review" }
  | { kind: "output"; output: LiveOutput }
  | { kind: "items"; items: Item[]; earlierChanged: boolean }
  | { kind: "delta"; delta: Delta }
  | { kind: "notice"; message: string };

export class Session {
  state: SessionState;
  draft: Draft | null;
  readonly id: string;
  /** The last lines of each command that runs, by its step. */
  readonly outputs = new Map<string, LiveOutput>();

  private readonly changed = new vscode.EventEmitter<Change>();
  readonly onChange = this.changed.event;
  private readonly subscriptions: vscode.Disposable[];

  private constructor(
    readonly front: Front,
    attached: Attached,
  ) {
    this.id = attached.sessionId;
    this.state = attached.state;
    this.draft = attached.state.draft;
    this.subscriptions = [
      this.changed,
      front.on("items", ({ sessionId, items, earlierChanged = false, state }) => {
        if (sessionId !== this.id) return;
        this.draft = afterItems(this.draft, items);
        for (const item of items) if (!isUnderWay(item)) this.outputs.delete(item.id);
        this.changed.fire({ kind: "items", items, earlierChanged });
        if (state) this.setState(state);
      }),
      front.on("delta", (delta) => {
        if (delta.sessionId !== this.id) return;
        this.draft = withDelta(this.draft, delta);
        this.changed.fire({ kind: "delta", delta });
      }),
      front.on("output", (output) => {
        if (output.sessionId !== this.id) return;
        this.outputs.set(output.stepId, output);
        this.changed.fire({ kind: "output", output });
      }),
      front.on("reviewChanged", ({ sessionId }) => {
        if (sessionId === (this.state.node?.rootId ?? this.id)) this.changed.fire({ kind: "review" });
      }),
      front.on("assist", (assist) => {
        if (assist.sessionId === this.id) this.setState({ ...this.state, assist });
      }),
      front.on("treeChanged", () => this.changed.fire({ kind: "tree" })),
      front.on("notice", ({ sessionId, code, message }) => {
        if (sessionId === this.id && isPassing(code)) this.changed.fire({ kind: "notice", message });
      }),
    ];
  }

  /** The language client hands over one message a tick, so the session listens before the next is due. */
  static async open(front: Front, sessionId: string): Promise<Session> {
    return new Session(front, await front.call("attach", { sessionId, transcript: true }));
  }

  close(): void {
    for (const subscription of this.subscriptions) subscription.dispose();
    // A front that has gone is detached already.
    this.front.call("detach", { sessionId: this.id }).catch(() => undefined);
  }

  private setState(state: SessionState): void {
    this.state = state;
    this.changed.fire({ kind: "state" });
  }
}
