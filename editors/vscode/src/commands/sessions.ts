// Which folder and which session the window shows, and what only VS Code offers for a session.

import * as vscode from "vscode";
import type { Workbench } from "../session/workbench";
import { titleOf, visible } from "../wording";
import type { Commands } from "./command";
import { confirm, pick } from "./dialogs";
import { runLine } from "./run";

export async function chooseFolder(workbench: Workbench, name?: string): Promise<void> {
  const folder =
    vscode.workspace.workspaceFolders?.find((one) => one.name === name) ??
    (await vscode.window.showWorkspaceFolderPick({ placeHolder: "The folder to work in" }));
  if (folder) await workbench.connect(folder);
}

export const sessionCommands: Commands = {
  focusChat: ({ chat }) => chat.compose(),
  newSession: ({ chat }) => chat.show(undefined),
  openSession: ({ chat }, { sessionId }) => chat.show(sessionId),
  chooseFolder: ({ workbench }) => chooseFolder(workbench),

  /** Other sessions come first, then the one on show, and then those of other folders. */
  async goToNext(parts) {
    const { workbench, chat } = parts;
    const front = await workbench.front();
    const needing = front.inbox.entries.filter(({ needsYou }) => needsYou);
    const elsewhere = workbench.allFronts.find((other) => other !== front && other.inbox.count > 0);
    if (needing.length === 1 && needing[0]?.sessionId === workbench.session?.id) return chat.compose();
    if (needing.length > 0 || !elsewhere) return runLine(parts, "/next");
    await workbench.connect(elsewhere.folder);
    await chat.show(elsewhere.inbox.next ?? undefined);
  },

  async deleteSession({ workbench, views }, subject) {
    const front = await workbench.front();
    const sessionId = subject.sessionId ?? (await workbench.shown()).id;
    const title = titleOf((await front.call("state", { sessionId })).state);
    const detail = "Its conversation, checkpoints and subsessions go for good. Your files stay as they are.";
    if (!(await confirm(`Delete "${title}"?`, detail, "Delete"))) return;
    await front.call("deleteSession", { sessionId });
    await workbench.leave(sessionId, true);
    views.refresh();
  },

  /** Only the chat shows a question whole, so the list of answers is for one that has been in sight to its end. */
  async answer({ workbench, chat }) {
    const [question] = (await workbench.shown()).state.questions;
    if (!question) return;
    const { questionId, title, cautions = [], options = [] } = question;
    if (!chat.hasShown(questionId) || options.length === 0) return chat.focusQuestion();
    const rows = options.map(({ id, label, description }) => ({
      value: id,
      label: visible(label),
      detail: visible(description ?? ""),
    }));
    const option = await pick(visible(title), rows, visible(cautions.map(({ text }) => text).join(" ")));
    if (option) await chat.answer({ questionId, option });
  },
};
