// What stands under the last row: a sign of work, the recap, or a welcome.

import type { SessionState, SessionSummary } from "../../protocol";
import { ago, sentence, titleOf } from "../../wording";
import { button, type Child, el, icon } from "../dom";
import { run } from "../host";
import { note } from "./notes";

export function activity({ status, detail }: Pick<SessionState, "status" | "detail">): Child[] {
  if (status === "running")
    return [el("div", "note working", el("span", "pulse"), sentence(detail ?? "working…"))];
  if (status !== "interrupted") return [];
  return [button("pill", () => run("resume"), icon("debug-continue"), "Resume")];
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
    const { sessionId, status, updatedAt } = session;
    const standing = { running: "working", waiting: "waiting for you" }[status as string] ?? ago(updatedAt);
    const open = (): void => run("openSession", { sessionId });
    return button(
      "session",
      open,
      el("span", "words", titleOf(session)),
      el("span", `when ${status}`, standing),
    );
  };
  return [
    el("h1", "", "What shall we work on?"),
    el("p", "", "Close the window whenever you like. The work goes on, and is here when you return."),
    el("ul", "", hint("@", "mention a file"), hint("/", "run a command")),
    recent.length > 0 && el("nav", "", el("span", "caption", "Recent sessions"), ...recent.map(row)),
  ];
}
