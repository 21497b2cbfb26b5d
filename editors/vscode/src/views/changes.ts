// The Changes view: the files that the session has changed, with those that wait for review first.

import { dirname } from "node:path";
import * as vscode from "vscode";
import type { FileDiff } from "../protocol";
import type { Review } from "../review/review";
import type { Session } from "../session/session";
import type { Workbench } from "../session/workbench";
import { count, tally } from "../wording";
import { List, opening, type Row } from "./list";

export async function changedFiles(session: Session, turnId?: string, path?: string): Promise<FileDiff[]> {
  const files: FileDiff[] = [];
  const query = { sessionId: session.id, turnId, paths: path ? [path] : undefined };
  for (;;) {
    const page = await session.front.call("diff", { ...query, afterPath: files.at(-1)?.path });
    files.push(...page.files);
    if (!page.hasMore) return files;
  }
}

export class Changes extends List {
  constructor(
    private readonly workbench: Workbench,
    private readonly review: Review,
  ) {
    super("changes", "This session has changed no files.");
    review.onChange(
      () => (this.view.description = review.totals && `${count(review.totals.totalFiles, "file")} to review`),
    );
  }

  protected async load(): Promise<Row[]> {
    const { session } = this.workbench;
    if (!session) return [];
    const changed = await changedFiles(session);
    const uncertain = new Set(changed.filter((file) => file.uncertain).map(({ path }) => path));
    const waiting = new Set(this.review.files.map(({ path }) => path));
    const notes = new Map(this.review.files.map(({ path, note }) => [path, note]));
    const areAllKnown = waiting.size >= (this.review.totals?.totalFiles ?? 0);
    const reviewed = changed
      .filter(({ path }) => !waiting.has(path))
      .map(({ path, status, diff }) => ({ path, status, ...tally(diff) }));
    return [...this.review.files, ...reviewed].map(({ path, status, added, removed }) => {
      const size = status === "modified" ? `+${added} −${removed}` : status;
      const doubt = "It changed while commands ran, so the change may be someone else's.";
      const standing = [areAllKnown && !waiting.has(path) && "reviewed", uncertain.has(path) && "uncertain"];
      const item: vscode.TreeItem = {
        resourceUri: session.front.root.uri(path),
        iconPath: vscode.ThemeIcon.File,
        description: [size, notes.get(path), ...standing, dirname(path).replace(/^\.$/, "")]
          .filter(Boolean)
          .join(" · "),
        tooltip: uncertain.has(path) ? `${path}\n\n${doubt}` : path,
        contextValue: waiting.has(path) ? "unreviewed" : "reviewed",
        command: opening("reviewFile", { path }),
      };
      return { item, path };
    });
  }
}
