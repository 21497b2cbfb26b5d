// The Sessions view.

import type * as vscode from "vscode";
import type { SessionSummary, Status } from "../protocol";
import type { Workbench } from "../session/workbench";
import { ago, STATUS_WORDS, titleOf } from "../wording";
import { icon, List, opening, type Row } from "./list";

export const STATUS_ICONS: Record<Status, vscode.ThemeIcon> = {
  idle: icon("comment"),
  running: icon("loading~spin"),
  waiting: icon("bell-dot", "list.warningForeground"),
  interrupted: icon("debug-pause"),
};

function standing({ status, detail, updatedAt }: SessionSummary): string {
  const lead = status === "idle" ? ago(updatedAt) : STATUS_WORDS[status];
  return detail ? `${lead} · ${detail}` : lead;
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
        iconPath: STATUS_ICONS[status],
        command: opening("openSession", { sessionId }),
      };
      return { item, sessionId };
    });
  }
}
