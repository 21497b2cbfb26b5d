// Starting, finding and keeping sessions.

import * as vscode from "vscode";
import type { Subject } from "../chat/messages";
import type { Front } from "../front/front";
import { standing, STATUS_ICONS } from "../views/sessions";
import { titleOf } from "../wording";
import type { Commands, Parts } from "./command";
import { confirm, pick } from "./dialogs";

/** The session of the row that was chosen, else the one on show. */
async function meant(
  { workbench }: Parts,
  subject: Subject,
): Promise<{ front: Front; sessionId: string; title: string }> {
  const front = await workbench.front();
  const sessionId = subject.sessionId ?? (await workbench.shown()).id;
  return { front, sessionId, title: titleOf((await front.call("state", { sessionId })).state) };
}

async function putAway({ workbench, views }: Parts, sessionId: string): Promise<void> {
  await workbench.leave(sessionId);
  views.refresh();
}

export const sessionCommands: Commands = {
  focusChat: ({ chat }) => chat.compose(),
  newSession: ({ chat }) => chat.show(undefined),
  openSession: ({ chat }, { sessionId }) => chat.show(sessionId),

  async switchSession({ workbench, chat }) {
    const front = await workbench.front();
    const { sessions } = await front.call("sessions", { includeArchived: true });
    const choices = sessions
      .sort((a, b) => Number(a.archived ?? false) - Number(b.archived ?? false))
      .map((session) => ({
        value: session,
        label: titleOf(session),
        description: session.archived ? "archived; choose it to bring it back" : standing(session),
        detail: session.recap ?? undefined,
        iconPath: session.archived ? new vscode.ThemeIcon("archive") : STATUS_ICONS[session.status],
      }));
    const chosen = await pick(choices.length > 0 ? "Switch to a session" : "No sessions yet", choices);
    if (!chosen) return;
    const { sessionId, archived } = chosen;
    if (archived) await front.call("archiveSession", { sessionId, archived: false });
    await chat.show(sessionId);
  },

  async renameSession(parts, subject) {
    const { front, sessionId, title: value } = await meant(parts, subject);
    const title = await vscode.window.showInputBox({ prompt: "The session's title", value });
    if (!title) return;
    await front.call("renameSession", { sessionId, title });
    parts.views.refresh();
  },

  async archiveSession(parts, subject) {
    const { front, sessionId } = await meant(parts, subject);
    await front.call("archiveSession", { sessionId });
    await putAway(parts, sessionId);
  },

  async deleteSession(parts, subject) {
    const { front, sessionId, title } = await meant(parts, subject);
    const detail = "Its conversation, checkpoints and subsessions go for good. Your files stay as they are.";
    if (!(await confirm(`Delete "${title}"?`, detail, "Delete"))) return;
    await front.call("deleteSession", { sessionId });
    await putAway(parts, sessionId);
  },

  async chooseFolder({ workbench }) {
    const folder = await vscode.window.showWorkspaceFolderPick({ placeHolder: "The folder to work in" });
    if (folder) await workbench.connect(folder);
  },
};
