// The Sessions view.

import type * as vscode from "vscode";
import type { SessionSummary, Status } from "../protocol";
import type { Workbench } from "../session/workbench";
import { ago, titleOf } from "../wording";
import { icon, List, opening, type Row } from "./list";

export const STATUS: Record<Status, { icon: vscode.ThemeIcon; words: string }> = {
  idle: { icon: icon("comment"), words: "idle" },
  running: { icon: icon("loading~spin"), words: "working" },
  waiting: { icon: icon("bell-dot", "list.warningForeground"), words: "waiting for you" },
  interrupted: { icon: icon("debug-pause"), words: "interrupted" },
};

export function standing({ status, updatedAt }: SessionSummary): string {
  return status === "idle" ? ago(updatedAt) : STATUS[status].words;
}

export class Sessions extends List {
  constructor(private readonly workbench: Workbench) {
    super("sessions", "No sessions yet.");
  }

  protected async load(): Promise<Row[]> {
    const { sessions } = await (await this.workbench.front()).call("sessions", {});
    return sessions.map((session) => {
      const { sessionId, status, detail, recap, model } = session;
      const shown = sessionId === this.workbench.session?.id;
      const item: vscode.TreeItem = {
        id: sessionId,
        label: titleOf(session),
        description: `${shown ? "open · " : ""}${standing(session)}`,
        tooltip: [titleOf(session), detail, recap, model].filter(Boolean).join("\n\n"),
        iconPath: STATUS[status].icon,
        command: opening("openSession", { sessionId }),
      };
      return { item, sessionId };
    });
  }
}
