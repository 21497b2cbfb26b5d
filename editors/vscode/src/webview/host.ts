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

/** Release 0.1.0 left what was unsent in the page's own state. */
export function takeStoredPrompt(): Unsent {
  const stored = api.getState();
  api.setState(null);
  return stored ?? { text: "", attachments: [] };
}
