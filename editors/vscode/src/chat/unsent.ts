// What was written and not sent, for each session. Sidekeep stores it, and this holds it until that has worked.

import { isDeepStrictEqual } from "node:util";
import * as vscode from "vscode";
import { coalesce } from "../coalesce";
import { codeOf } from "../front/problem";
import type { Attachment, HunkComment } from "../protocol";
import type { Workbench } from "../session/workbench";
import type { Unsent } from "./messages";

export interface Written extends Unsent {
  /** It stands for the session, or for the folder while no session is on show. */
  readonly owner: string;
  readonly folder: vscode.WorkspaceFolder;
  readonly sessionId: string | undefined;
  comments: HunkComment[];
}

export class UnsentPrompts {
  private readonly known = new Map<string, Written>();
  private readonly unsaved = new Set<Written>();
  private onShow: Written | undefined;
  private reading: Promise<Written | undefined> = Promise.resolve(undefined);
  private readonly commented = new vscode.EventEmitter<void>();
  readonly onComments = this.commented.event;
  private readonly saveSoon = coalesce(() => this.save(), 200);

  constructor(private readonly workbench: Workbench) {
    workbench.onNews(({ kind }) => {
      if (kind === "switched") this.reading = this.read();
    });
  }

  /** Gives what is written for the session on show. There is none without a connection. */
  shown(): Promise<Written | undefined> {
    return this.reading;
  }

  get comments(): HunkComment[] {
    return this.known.get(this.workbench.session?.id ?? "")?.comments ?? [];
  }

  change(owner: string, parts: Partial<Pick<Written, "text" | "attachments" | "comments">>): void {
    const written = this.known.get(owner);
    if (!written) return;
    const { text = written.text, attachments = written.attachments, comments = written.comments } = parts;
    // Opening a session must not write over what another window has saved, or what could not be read.
    if (text === written.text && !parts.comments && isDeepStrictEqual(attachments, written.attachments))
      return;
    this.unsaved.add(Object.assign(written, { text, attachments, comments }));
    this.saveSoon();
    if (parts.comments) this.commented.fire();
  }

  /** Saves the one on show even unchanged, since another window may have taken it over and cleared it. */
  async secure(): Promise<void> {
    const written = this.onShow;
    if (written && (written.text || written.attachments.length > 0 || written.comments.length > 0))
      this.unsaved.add(written);
    this.onShow = undefined;
    await this.save();
  }

  /** What cannot be saved now is tried again at the next change or connection. */
  private async save(): Promise<void> {
    for (const written of [...this.unsaved]) {
      const { folder, sessionId, text, attachments, comments } = written;
      const front = this.workbench.frontOf(folder);
      if (!front) continue;
      this.unsaved.delete(written);
      const store = (attachments: Attachment[]): Promise<unknown> =>
        front.call("saveDraft", { sessionId, front: "vscode", text, attachments, comments });
      // Pictures that are too large to keep must not take the words with them.
      await store(attachments)
        .catch(() => store(attachments.filter(({ data }) => !data)))
        .catch((error: unknown) => {
          if (codeOf(error) !== "SESSION_NOT_FOUND") this.unsaved.add(written);
        });
    }
  }

  private async read(): Promise<Written | undefined> {
    const { connected: front, folder, session } = this.workbench;
    if (!front || !folder) return undefined;
    const sessionId = session?.id;
    const owner = sessionId ?? folder.uri.toString();
    await this.secure();
    const stored = await front.call("readDraft", { sessionId, front: "vscode" }).catch(() => undefined);
    let written = this.known.get(owner);
    if (!written || (stored && !this.unsaved.has(written))) {
      const { text = "", attachments = [], comments = [] } = stored ?? {};
      written = { owner, folder, sessionId, text, attachments: attachments as Attachment[], comments };
      this.known.set(owner, written);
    }
    this.onShow = written;
    this.commented.fire();
    return written;
  }
}
