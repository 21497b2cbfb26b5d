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

export function keep(unsent: Unsent): void {
  api.setState(unsent);
}

export function kept(): Unsent {
  return api.getState() ?? { text: "", attachments: [] };
}
