// The entries of the palette and the menus that stand for a line which a person could type in the chat.

import * as vscode from "vscode";
import type { Subject } from "../chat/messages";
import { titleOf } from "../wording";
import type { Commands } from "./command";
import { runLine } from "./run";

function line(text: string): Commands[string] {
  return (parts) => runLine(parts, text);
}

/** Without a point, the command offers a list of them. */
function atPoint(name: string, { sequence }: Subject): string {
  return `${name} ${sequence ?? ""}`.trim();
}

export const lineCommands: Commands = {
  browseEvents: line("/events"),
  chooseEffort: line("/effort"),
  chooseModel: line("/model"),
  compact: line("/compact"),
  interrupt: line("/interrupt"),
  resume: line("/resume"),
  showInbox: line("/inbox"),
  showDiff: line("/diff all"),
  searchSessions: line("/sessions"),
  switchSession: line("/sessions"),
  togglePlan: line("/plan"),

  archiveSession: (parts, { sessionId }) => runLine(parts, "/archive", { sessionId }),
  stopSubsession: (parts, { sessionId }) => runLine(parts, "/interrupt", { sessionId }),
  copyHandover: (parts, { sessionId = "" }) =>
    runLine(parts, `/handover ${sessionId}`, {
      whenCopied: "The handover is copied. Paste it into any session.",
    }),
  fork: (parts, subject) => runLine(parts, atPoint("/fork", subject)),
  revert: (parts, subject) =>
    runLine(parts, atPoint("/revert", subject) + (subject.filesOnly ? " --files-only" : "")),
  revertFile: (parts, { path }) => path && runLine(parts, `/revert 1 --path ${path}`),

  async createCheckpoint(parts) {
    const label = await vscode.window.showInputBox({ prompt: "A label for the checkpoint, if you like" });
    if (label !== undefined) await runLine(parts, `/checkpoint ${label}`);
  },

  async renameSession(parts, subject) {
    const sessionId = subject.sessionId ?? (await parts.workbench.shown()).id;
    const { state } = await (await parts.workbench.front()).call("state", { sessionId });
    const title = await vscode.window.showInputBox({ prompt: "The session's title", value: titleOf(state) });
    if (title?.trim()) await runLine(parts, `/rename ${title}`, { sessionId });
  },
};
