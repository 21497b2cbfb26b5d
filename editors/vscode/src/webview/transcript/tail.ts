// What stands under the last row: a sign of work, the recap, or a welcome.

import type { SessionState, SessionSummary } from "../../protocol";
import { ago, HELD, sentence, STATUS_WORDS, titleOf } from "../../wording";
import { button, type Child, el, icon, titled } from "../dom";
import { run } from "../host";
import { note } from "./notes";

interface Activity extends Pick<SessionState, "status" | "detail"> {
  held?: boolean;
  hasFailed: boolean;
}

export function activity({ status, detail, held, hasFailed }: Activity): Child[] {
  const resume = (words: string): HTMLElement =>
    button("pill", () => run("resume"), icon("debug-continue"), words);
  if (held) return [note("debug-pause", "warning", HELD), resume("Resume")];
  if (status === "interrupted") return [resume("Resume")];
  if (status === "idle") return [hasFailed && detail && resume("Try again")];
  return [
    status === "running" && el("div", "note working", el("span", "pulse"), sentence(detail ?? "working…")),
  ];
}

export function passingTrouble(message: string): Child[] {
  return [note("warning", "warning", sentence(message))];
}

export function recap(text: string): Child[] {
  return text ? [el("aside", "recap", el("span", "caption", "Recap"), text)] : [];
}

export function welcome(recent: SessionSummary[]): Child[] {
  const hint = (key: string, words: string): HTMLElement => el("li", "", el("kbd", "", key), words);
  const row = (session: SessionSummary): HTMLElement => {
    const { sessionId, status, detail, recap, updatedAt } = session;
    const standing = status === "idle" ? ago(updatedAt) : STATUS_WORDS[status];
    const open = (): void => run("openSession", { sessionId });
    const parts = [el("span", "words", titleOf(session)), el("span", `when ${status}`, standing)];
    return titled([detail, recap].filter(Boolean).join("\n\n"), button("session", open, ...parts));
  };
  return [
    el("h1", "", "What shall we work on?"),
    el("p", "", "Close the window whenever you like. The work goes on, and is here when you return."),
    el("ul", "", hint("@", "mention a file"), hint("/", "run a command")),
    recent.length > 0 && el("nav", "", el("span", "caption", "Recent sessions"), ...recent.map(row)),
  ];
}
