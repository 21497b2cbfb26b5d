// The inbox in the status bar: what needs the person, or is at work, in any session.

import * as vscode from "vscode";
import type { Chat } from "../chat/chat";
import type { Workbench } from "../session/workbench";
import { inert } from "../wording";

export function showInbox(workbench: Workbench, chat: Chat): vscode.Disposable {
  const item = vscode.window.createStatusBarItem("inbox", vscode.StatusBarAlignment.Right);
  item.name = "Sidekeep's inbox";

  const draw = (): void => {
    const inboxes = workbench.allFronts.map(({ inbox }) => inbox).filter(({ summary }) => summary);
    const isNamed = (vscode.workspace.workspaceFolders?.length ?? 0) > 1;
    const summaries = inboxes.map(({ project, summary }) =>
      isNamed ? `${project.name}: ${summary}` : summary,
    );
    const entries = inboxes.flatMap(({ entries }) => entries);
    const isNeeded = workbench.needing > 0;
    item.text = `$(inbox) ${inert(summaries.join(", "))}`;
    item.tooltip = inert(entries.map(({ label, title }) => `${label}: ${title}`).join("\n"));
    item.command = isNeeded ? "sidekeep.goToNext" : "sidekeep.showInbox";
    item.backgroundColor = isNeeded ? new vscode.ThemeColor("statusBarItem.warningBackground") : undefined;
    // The item beside it says that the session on show is at work.
    const isNews = entries.some(
      ({ kind, sessionId }) => kind !== "running" || sessionId !== workbench.session?.id,
    );
    if (isNews) item.show();
    else item.hide();
  };

  const listening = workbench.onNews(({ kind }) => {
    // It would flash at the end of every turn that the person watches.
    if ((kind === "inbox" || kind === "switched") && !chat.isNewsInSight) draw();
  });
  return vscode.Disposable.from(item, listening);
}
