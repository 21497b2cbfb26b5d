// The page's line to the extension.

import type { Action, FromPage, Subject } from "../chat/messages";
import type { Attachment } from "../protocol";

/** What the composer holds. VS Code keeps it across restarts. */
export interface Unsent {
  text: string;
  attachments: Attachment[];
}

const api = acquireVsCodeApi<Unsent>();

export function send(message: FromPage): void {
  api.postMessage(message);
}

export function run(action: Action, subject?: Subject): void {
  send({ type: "run", action, subject });
}

/** Runs a command as a person would type it, such as `/resume`. */
export function runLine(text: string): void {
  send({ type: "line", text });
}

export function keep(unsent: Unsent): void {
  api.setState(unsent);
}

export function kept(): Unsent {
  return api.getState() ?? { text: "", attachments: [] };
}
