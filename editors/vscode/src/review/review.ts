// The changes of the session on show that are neither kept nor rejected, and where they lie in the editor's text.

import * as vscode from "vscode";
import { coalesce } from "../coalesce";
import type { ReviewFile, ReviewPage } from "../protocol";
import type { Session } from "../session/session";
import type { Workbench } from "../session/workbench";

/** The scheme of a file as it would be without those changes. */
export const BEFORE = "sidekeep-before";

/** Past this many, more files come as the first are decided. */
const FILES_HELD = 1000;

export class Review {
  files: ReviewFile[] = [];
  totals: Pick<ReviewPage, "summary" | "cannotReject" | "totalFiles"> | undefined;
  /** The person is going from change to change, so each decision leads on to the next. */
  isTouring = false;

  private readonly changed = new vscode.EventEmitter<void>();
  readonly onChange = this.changed.event;
  private placed = new WeakMap<
    vscode.TextDocument,
    { version: number; file: Promise<ReviewFile | undefined> }
  >();
  private loads = 0;
  private shownLoad = 0;
  private readonly subscriptions: vscode.Disposable;

  constructor(private readonly workbench: Workbench) {
    const refresh = coalesce(() => this.load().catch(() => undefined), 100);
    let status: string | undefined;
    this.subscriptions = vscode.Disposable.from(
      this.changed,
      workbench.onNews(({ kind }) => {
        if (kind === "switched") this.show([], undefined);
        const before = status;
        status = workbench.session?.state.status;
        if (kind === "switched" || kind === "review" || status !== before) refresh();
      }),
      vscode.workspace.onDidSaveTextDocument(({ uri }) => {
        if (this.fileAt(uri)) refresh();
      }),
      // A file may have been put back in a terminal or by git, which nothing announces.
      vscode.window.onDidChangeWindowState(({ focused }) => {
        if (focused && this.files.length > 0) refresh();
      }),
    );
  }

  async load(): Promise<void> {
    const { session } = this.workbench;
    if (!session) return;
    const load = ++this.loads;
    const { files, totals } = await readAll(session);
    // An older answer is better than none for a caller that waits, but must not replace a newer one.
    if (session !== this.workbench.session || load < this.shownLoad) return;
    this.shownLoad = load;
    this.show(files, totals);
  }

  fileAt(uri: vscode.Uri): ReviewFile | undefined {
    if (uri.scheme !== "file" && uri.scheme !== BEFORE) return undefined;
    const name = this.workbench.connected?.root.name(uri);
    return this.files.find(({ path }) => path === name);
  }

  /** The document in which a file is reviewed. One with no lines to show has a stand-in. */
  uriOf({ path, status, hunks }: ReviewFile): vscode.Uri {
    const uri = this.workbench.connected?.root.uri(path) ?? vscode.Uri.file(path);
    return status === "deleted" || hunks.length === 0 ? uri.with({ scheme: BEFORE }) : uri;
  }

  /** The document's changes, with their lines counted in the text that it has now. */
  async in(document: vscode.TextDocument): Promise<ReviewFile | undefined> {
    const { session } = this.workbench;
    const listed = this.fileAt(document.uri);
    if (!session || !listed || this.uriOf(listed).scheme !== document.uri.scheme) return undefined;
    if (document.uri.scheme === BEFORE) return listed;
    let placed = this.placed.get(document);
    if (placed?.version !== document.version) {
      const buffer = { path: listed.path, text: document.getText() };
      const asking = session.front.call("review", { sessionId: session.id, paths: [listed.path], buffer });
      const file = asking.then(
        ({ files: [found] }) => found && asEditorShowsIt(found),
        () => undefined,
      );
      this.placed.set(document, (placed = { version: document.version, file }));
    }
    return placed.file;
  }

  dispose(): void {
    this.subscriptions.dispose();
  }

  private show(files: ReviewFile[], totals: Review["totals"]): void {
    this.files = files;
    this.totals = files.length > 0 ? totals : undefined;
    this.isTouring &&= files.length > 0;
    this.placed = new WeakMap();
    const paths = files.map((file) => this.uriOf(file).fsPath);
    void vscode.commands.executeCommand("setContext", "sidekeep.unreviewed", paths);
    void vscode.commands.executeCommand("setContext", "sidekeep.hasReview", paths.length > 0);
    this.changed.fire();
  }
}

/** A document has no byte order mark, so its columns count from after one. */
function asEditorShowsIt(file: ReviewFile): ReviewFile {
  const bare = (text: string): string => text.replace(/^\ufeff/, "");
  const hunks = file.hunks.map((hunk) => ({
    ...hunk,
    oldText: bare(hunk.oldText),
    newText: bare(hunk.newText),
  }));
  return { ...file, hunks };
}

async function readAll({ front, id: sessionId }: Session): Promise<Pick<Review, "files" | "totals">> {
  const files: ReviewFile[] = [];
  for (;;) {
    const page = await front.call("review", { sessionId, afterPath: files.at(-1)?.path });
    files.push(...page.files.map(asEditorShowsIt));
    const { summary, cannotReject, totalFiles, hasMore } = page;
    if (!hasMore || files.length >= FILES_HELD)
      return { files, totals: { summary, cannotReject, totalFiles } };
  }
}
