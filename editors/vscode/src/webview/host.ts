// The page's line to the extension.

import type { Action, FromPage, Subject, Unsent } from "../chat/messages";

const api = acquireVsCodeApi<Unsent | null>();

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

/** VS Code keeps what is written while Sidekeep cannot. */
export function keep(unsent: Unsent | null): void {
  api.setState(unsent);
}

export function kept(): Unsent {
  return api.getState() ?? { text: "", attachments: [] };
}
