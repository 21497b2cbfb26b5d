// What passes between the extension and the chat's page.

import type {
  AnswerQuestion,
  Attachment,
  Delivery,
  Delta,
  Draft,
  HunkComment,
  InboxEntry,
  Item,
  LiveOutput,
  NodeView,
  SessionState,
  SessionSummary,
  TranscriptPage,
} from "../protocol";

/** The commands of VS Code that the page may run, without their `sidekeep.` prefix. */
export const ACTIONS = [
  "addFile",
  "addSelection",
  "chooseFolder",
  "dropComment",
  "fork",
  "keepAll",
  "manageTrust",
  "openConfig",
  "openFile",
  "openFolder",
  "openSession",
  "openSettings",
  "rejectAll",
  "restart",
  "revert",
  "reviewChanges",
  "sendComments",
  "setUpModel",
  "showInbox",
  "showLog",
  "startSuccessor",
] as const;
export type Action = (typeof ACTIONS)[number];

/** What a command is about. A row of a tree view is one too. A command asks for whatever is missing. */
export interface Subject {
  sessionId?: string;
  turnId?: string;
  sequence?: number;
  filesOnly?: boolean;
  path?: string;
  line?: number;
  hunk?: string;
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

export type Page = Pick<TranscriptPage, "items" | "hasMore">;
export type Answer = Omit<AnswerQuestion, "sessionId">;

/** What a command puts in the composer. */
export interface Addition {
  text?: string;
  attachments?: Attachment[];
  /** The text was written before what the input holds. */
  goesFirst?: boolean;
  dropsAttachments?: boolean;
}

/** What the composer holds. */
export interface Unsent {
  text: string;
  attachments: Attachment[];
}

export interface Completion {
  text: string;
  detail: string;
  /** It is a command that needs no argument, so Enter runs it. */
  isWhole?: boolean;
}

/** Everything around the transcript. */
export interface Surroundings {
  state?: SessionState;
  problem?: Problem;
  warnings: string[];
  blocked: NodeView[];
  /** The other sessions that need the person. */
  needing: InboxEntry[];
  /** What waits for review. */
  review?: { summary: string; cannotReject?: string | null };
  comments: HunkComment[];
  recent: SessionSummary[];
  /** What the last command said. It is not part of the session. */
  notes: Item[];
  /** The name of the folder that the session works in. */
  project?: string;
  hasOtherFolders: boolean;
  /** Why a first prompt would be refused. */
  unready?: Problem;
  /** The file or selection in the editor, which one click attaches. */
  editor?: { label: string; action: "addFile" | "addSelection" };
  enterSends: boolean;
}

export type Live = { items: Item[] } | { delta: Delta } | { output: LiveOutput } | { message: string };

export type ToPage =
  | { type: "open"; sessionId?: string; page: Page; draft: Draft | null }
  | { type: "earlier"; sessionId: string; before?: number; page?: Page }
  | { type: "live"; news: Live[] }
  | { type: "surroundings"; surroundings: Surroundings }
  /** The composer now writes for `owner`. With `takesOver`, what it holds moves there too. */
  | { type: "unsent"; owner: string; unsent: Unsent; takesOver: boolean }
  | { type: "focusQuestion" }
  | { type: "seek"; position: number }
  | ({ type: "compose" } & Addition)
  | { type: "submit"; text?: string; delivery: Delivery }
  | { type: "sent"; problem?: Problem }
  | { type: "completions"; word: string; completions: Completion[] };

export type FromPage =
  | { type: "ready" }
  | ({ type: "unsent"; owner: string } & Partial<Unsent>)
  | { type: "shown"; questionId: string }
  | { type: "earlier"; before?: number }
  | { type: "prompt"; text: string; attachments: Attachment[]; delivery: Delivery }
  | { type: "line"; text: string; typedWith?: Delivery }
  | ({ type: "answer" } & Answer)
  | { type: "dismiss"; forMessageID: string }
  | { type: "dismissWarning"; message: string }
  | { type: "dropQueued"; turnId: string }
  | { type: "complete"; word: string }
  | { type: "copy"; text: string }
  | { type: "run"; action: Action; subject?: Subject };
