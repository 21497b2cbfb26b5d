// The Checkpoints view: the points to go back to, the newest first.

import type { Topic } from "../protocol";
import type { Workbench } from "../session/workbench";
import { ago, inert } from "../wording";
import { icon, List, type Row } from "./list";

const ICONS: Partial<Record<Topic, string>> = {
  prompt: "comment",
  checkpoint: "bookmark",
  revert: "discard",
};

export class Checkpoints extends List {
  constructor(private readonly workbench: Workbench) {
    super(
      "checkpoints",
      "No points to go back to yet. There is one before each prompt, and at each checkpoint.",
    );
  }

  protected async load(): Promise<Row[]> {
    const { session } = this.workbench;
    if (!session) return [];
    const { points } = await session.front.call("revertPoints", { sessionId: session.id });
    return points.map(({ sequence, filesOnly, topic, label, time }) => ({
      sequence,
      filesOnly,
      item: {
        label: inert(label),
        description: ago(time),
        tooltip: new Date(time).toLocaleString(),
        iconPath: icon(ICONS[topic] ?? "history"),
      },
    }));
  }
}
