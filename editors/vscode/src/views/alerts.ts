// While the chat is hidden, says when the agent needs a person or has finished.

import * as vscode from "vscode";
import type { Chat } from "../chat/chat";
import type { Event } from "../protocol";
import type { Workbench } from "../session/workbench";
import { firstLine, inert } from "../wording";

export function raiseAlerts(workbench: Workbench, chat: Chat): vscode.Disposable {
  return workbench.onNews(async (news) => {
    if (news.kind !== "event" || chat.visible) return;
    const words = alertFor(news.event);
    if (!words || !vscode.workspace.getConfiguration("sidekeep").get("notifications")) return;
    if (await vscode.window.showInformationMessage(inert(words), "Open Chat")) await chat.compose();
  });
}

function alertFor({ event_type, payload }: Event): string | undefined {
  if (event_type === "ApprovalRequested") return `Sidekeep asks: ${firstLine(payload.summary)}`;
  if (event_type !== "SessionEvent" || payload.state !== "turn_ended") return undefined;
  if (payload.outcome === "succeeded") return "Sidekeep has finished.";
  return payload.outcome === "failed" ? `Sidekeep failed: ${payload.message ?? ""}` : undefined;
}
