// What passes between the extension and the chat's page.

import type {
  Attachment,
  Decision,
  Delivery,
  Delta,
  Draft,
  Event,
  NodeView,
  SessionState,
  SessionSummary,
} from "../protocol";

/** The commands that the page may run, without their `sidekeep.` prefix. */
export const ACTIONS = [
  "addFile",
  "addSelection",
  "browseEvents",
  "chooseEffort",
  "chooseFolder",
  "chooseModel",
  "compact",
  "createCheckpoint",
  "fork",
  "interrupt",
  "manageTrust",
  "newSession",
  "openConfig",
  "openFile",
  "openFolder",
  "openSession",
  "openSettings",
  "restart",
  "resume",
  "revert",
  "reviewChanges",
  "showLog",
  "startSuccessor",
  "switchSession",
  "togglePlan",
] as const;
export type Action = (typeof ACTIONS)[number];

/** What a command is about. A row of a tree view is one too. A command asks for whatever is missing. */
export interface Subject {
  sessionId?: string;
  turnId?: string;
  sequence?: number;
  path?: string;
  line?: number;
  /** The prompt that follows `sequence`. Going back there returns it to the composer. */
  prompt?: string;
}

export interface Remedy {
  label: string;
  action: Action;
}

export interface Problem {
  title?: string;
  message: string;
  remedies: Remedy[];
}

export interface Page {
  events: Event[];
  hasEarlier: boolean;
}

export interface Completion {
  text: string;
  detail: string;
}

/** Everything around the transcript. */
export interface Surroundings {
  state?: SessionState;
  problem?: Problem;
  warnings: string[];
  blocked: NodeView[];
  recent: SessionSummary[];
  /** Only where the window has several. */
  folder?: string;
  /** The file or selection in the editor, which one click attaches. */
  editor?: { label: string; action: "addFile" | "addSelection" };
  enterSends: boolean;
}

export type Live = { event: Event } | { delta: Delta } | { message: string };

export type ToPage =
  | { type: "open"; sessionId?: string; page: Page; draft: Draft | null }
  | { type: "earlier"; sessionId: string; before: number; page?: Page }
  | { type: "live"; items: Live[] }
  | { type: "surroundings"; surroundings: Surroundings }
  | { type: "compose"; text?: string; attachments?: Attachment[] }
  | { type: "sent"; problem?: Problem }
  | { type: "completions"; word: string; completions: Completion[] };

export type FromPage =
  | { type: "ready" }
  | { type: "earlier"; before: number }
  | { type: "prompt"; text: string; attachments: Attachment[]; delivery: Delivery }
  | { type: "approve"; approvalId: string; decision: Decision; reason?: string }
  | { type: "dismiss"; forMessageID: string }
  | { type: "dismissWarning"; message: string }
  | { type: "stopCommand"; id: string }
  | { type: "complete"; word: string }
  | { type: "copy"; text: string }
  | { type: "run"; action: Action; subject?: Subject };
