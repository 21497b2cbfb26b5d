// The Checkpoints view, the newest first.

import type { Workbench } from "../session/workbench";
import { ago } from "../wording";
import { icon, List, type Row } from "./list";

export class Checkpoints extends List {
  constructor(private readonly workbench: Workbench) {
    super("checkpoints", "No checkpoints yet. One marks a point to fork from or revert to.");
  }

  protected async load(): Promise<Row[]> {
    const { session } = this.workbench;
    if (!session) return [];
    const { checkpoints } = await session.front.call("checkpoints", { sessionId: session.id });
    return checkpoints.reverse().map(({ snapshotId, baseSequence, trigger, label, createdAt }) => ({
      sequence: baseSequence,
      item: {
        id: snapshotId,
        label: label ?? (trigger === "request" ? "Checkpoint" : "Automatic"),
        description: `${ago(createdAt)} · event ${baseSequence}`,
        tooltip: new Date(createdAt).toLocaleString(),
        iconPath: icon(trigger === "request" ? "bookmark" : "history"),
      },
    }));
  }
}
