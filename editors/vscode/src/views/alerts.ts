// While the chat is hidden, says when the agent needs a person or has finished.

import * as vscode from "vscode";
import type { Chat } from "../chat/chat";
import type { Item } from "../protocol";
import type { Workbench } from "../session/workbench";
import { firstLine, headline, inert } from "../wording";

export function raiseAlerts(workbench: Workbench, chat: Chat): vscode.Disposable {
  return workbench.onNews(async (news) => {
    if (news.kind !== "items" || chat.visible) return;
    const words = news.items.map(alertFor).findLast(Boolean);
    if (!words || !vscode.workspace.getConfiguration("sidekeep").get("notifications")) return;
    if (await vscode.window.showInformationMessage(inert(words), "Open Chat")) await chat.compose();
  });
}

function alertFor(item: Item): string | undefined {
  const { status, question, turn, cautions = [] } = item;
  const gist = firstLine((question ?? item).body?.find(({ kind }) => kind !== "diff")?.text ?? "");
  if (question && status === "waiting") {
    return ["Sidekeep asks:", question.title, gist, ...cautions.map(({ text }) => text)].join(" ");
  }
  return turn && !turn.isQuiet && status !== "interrupted"
    ? `Sidekeep: ${headline(item)}. ${gist}`
    : undefined;
}
