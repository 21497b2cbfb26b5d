// What stands under the last row: a sign of work, the recap, or a welcome.

import type { Surroundings } from "../../chat/messages";
import type { Action, Item, SessionState, SessionSummary } from "../../protocol";
import { ago, HELD, sentence, STATUS_WORDS, titleOf } from "../../wording";
import { button, type Child, el, note, titled } from "../dom";
import { run } from "../host";
import { actionButton, drawItem } from "./item";

interface Activity extends Pick<SessionState, "status"> {
  doing: string;
  held?: boolean;
  /** What the last turn, or its pause, offers. */
  actions: Action[];
}

const RESUME: Action = { label: "Resume", command: "/resume" };

export function activity({ status, doing, held, actions }: Activity): Child[] {
  if (held) return [note("debug-pause", "warning", HELD), actionButton(RESUME)];
  if (status === "running") return [el("div", "note working", el("span", "pulse"), sentence(doing))];
  if (status === "waiting") return [];
  const offered = status === "interrupted" && actions.length === 0 ? [RESUME] : actions;
  return offered.map((action) => actionButton(action));
}

export function commandNotes(notes: Item[]): Child[] {
  return notes.map((item) => drawItem(item));
}

export function passingTrouble(message: string): Child[] {
  return [note("warning", "warning", sentence(message))];
}

export function recap(text: string): Child[] {
  return text ? [el("aside", "recap", el("span", "caption", "Recap"), text)] : [];
}

export function welcome({ project, recent }: Pick<Surroundings, "project" | "recent">): Child[] {
  const hint = (key: string, words: string): HTMLElement => el("li", "", el("kbd", "", key), words);
  const row = (session: SessionSummary): HTMLElement => {
    const { sessionId, status, detail, recap, updatedAt } = session;
    const standing = status === "idle" ? ago(updatedAt) : STATUS_WORDS[status];
    const open = (): void => run("openSession", { sessionId });
    const parts = [el("span", "words", titleOf(session)), el("span", `when ${status}`, standing)];
    return titled([detail, recap].filter(Boolean).join("\n\n"), button("session", open, ...parts));
  };
  return [
    project && el("span", "caption", project),
    el("h1", "", "What shall we work on?"),
    el("p", "", "Close the window whenever you like. The work goes on, and is here when you return."),
    el("ul", "", hint("@", "mention a file"), hint("/", "run a command")),
    recent.length > 0 && el("nav", "", el("span", "caption", "Recent sessions"), ...recent.map(row)),
  ];
}
