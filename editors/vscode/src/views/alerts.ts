// Says when a session that is out of sight needs the person, and on opening what went on without them.

import * as vscode from "vscode";
import type { Chat } from "../chat/chat";
import { complain } from "../commands/dialogs";
import type { Front } from "../front/front";
import type { InboxEntry } from "../protocol";
import type { Workbench } from "../session/workbench";
import { inert, visible } from "../wording";

export function raiseAlerts(workbench: Workbench, chat: Chat): vscode.Disposable {
  const known = new WeakMap<Front, Set<string>>();
  const isInSight = (sessionId: string): boolean => chat.visible && sessionId === workbench.session?.id;

  const alert = async (words: string, front: Front, sessionId: string): Promise<void> => {
    if (!vscode.workspace.getConfiguration("sidekeep").get("notifications")) return;
    if (!(await vscode.window.showInformationMessage(inert(words), "Open Chat"))) return;
    await workbench.connect(front.folder);
    await chat.show(sessionId);
  };

  const takeInbox = (front: Front): void => {
    const { entries, next, summary } = front.inbox;
    const before = known.get(front);
    known.set(front, new Set(entries.map(identity)));
    if (!before && next) alert(`Sidekeep: ${summary}.`, front, next).catch(complain);
    for (const entry of before ? entries : []) {
      const { needsYou, sessionId, label, title, detail, recap } = entry;
      if (!needsYou || before?.has(identity(entry)) || isInSight(sessionId)) continue;
      alert(visible(`${label}: “${title}”. ${detail ?? recap ?? ""}`), front, sessionId).catch(complain);
    }
  };

  const markSeen = (): void => {
    const { connected: front, session } = workbench;
    if (session && chat.isNewsInSight)
      front?.call("markSeen", { sessionId: session.id }).catch(() => undefined);
  };

  return vscode.Disposable.from(
    workbench.onNews((news) => {
      if (news.kind === "inbox") takeInbox(news.front);
      if (news.kind === "inbox" || news.kind === "switched") markSeen();
    }),
    chat.onVisibility(markSeen),
    vscode.window.onDidChangeWindowState(markSeen),
  );
}

function identity({ sessionId, kind, sequence }: InboxEntry): string {
  return `${sessionId} ${kind} ${sequence}`;
}
