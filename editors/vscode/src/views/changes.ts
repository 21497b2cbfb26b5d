// The Changes view: the files that the session has changed.

import { dirname } from "node:path";
import * as vscode from "vscode";
import type { FileDiff } from "../protocol";
import type { Session } from "../session/session";
import type { Workbench } from "../session/workbench";
import { tally } from "../wording";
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
  constructor(private readonly workbench: Workbench) {
    super("changes", "This session has changed no files.");
  }

  protected async load(): Promise<Row[]> {
    const { session } = this.workbench;
    if (!session) return [];
    return (await changedFiles(session)).map(({ path, status, uncertain, diff }) => {
      const { added, removed } = tally(diff);
      const size = status === "modified" ? `+${added} −${removed}` : status;
      const doubt = "It changed while commands ran, so the change may be someone else's.";
      const item: vscode.TreeItem = {
        resourceUri: session.front.root.uri(path),
        iconPath: vscode.ThemeIcon.File,
        description: [dirname(path).replace(/^\.$/, ""), size, uncertain && "uncertain"]
          .filter(Boolean)
          .join(" · "),
        tooltip: uncertain ? `${path}\n\n${doubt}` : path,
        command: opening("reviewFile", { path }),
      };
      return { item, path };
    });
  }
}
