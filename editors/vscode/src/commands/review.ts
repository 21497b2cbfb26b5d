// Going through the agent's changes: keeping them, rejecting them and commenting on them.

import { basename } from "node:path";
import * as vscode from "vscode";
import type { Subject } from "../chat/messages";
import { goToFile, goToNext, hunkAtCaret, rangeOf } from "../review/places";
import { BEFORE } from "../review/review";
import { changedFiles } from "../views/changes";
import { inert } from "../wording";
import type { Commands, Parts } from "./command";
import { confirm, tell } from "./dialogs";
import { showDiff } from "./files";

/** A second press must not send the same comments again. */
let areCommentsUnderWay = false;

interface Target {
  path?: string;
  hunk?: string;
}

/** A row names its file as the service does, and the editor's title bar passes the file's address. */
function fileOf({ workbench, review }: Parts, { path }: Subject): string {
  const uri = path ? workbench.connected?.root.uri(path) : vscode.window.activeTextEditor?.document.uri;
  const file = uri && review.fileAt(uri);
  if (!file) throw new Error("This file has no changes to review.");
  return file.path;
}

/** A row of actions names its change. A key or the palette means the one at the caret. */
async function changeOf({ review }: Parts, { path, hunk }: Subject): Promise<Target> {
  if (path) return { path, hunk };
  const editor = vscode.window.activeTextEditor;
  const file = editor && (await review.in(editor.document));
  const atCaret = editor && hunkAtCaret(editor, file);
  if (!file || (!atCaret && file.hunks.length > 0))
    throw new Error("Put the caret in one of Sidekeep's changes first.");
  return { path: file.path, hunk: atCaret?.id };
}

/** The line of the active editor at which a change begins. */
async function lineOf({ review }: Parts, { hunk: id }: Target): Promise<number | undefined> {
  const document = vscode.window.activeTextEditor?.document;
  const hunk = document && (await review.in(document))?.hunks.find((one) => one.id === id);
  return hunk && rangeOf(document, hunk).start.line;
}

/**
 * Once a rejection has changed a file, VS Code would refuse to save what is unsaved now. Saving can give a hunk
 * another id, and its own to a hunk that is just like it, so this gives the target as it is named afterwards.
 */
async function saveTyped({ review }: Parts, { path, hunk }: Target): Promise<Target> {
  const inFront = vscode.window.activeTextEditor;
  for (const document of vscode.workspace.textDocuments.filter(({ isDirty }) => isDirty)) {
    const listed = review.fileAt(document.uri);
    if (!listed || listed.status === "deleted" || listed.path !== (path ?? listed.path)) continue;
    const was = (await review.in(document))?.hunks.find(({ id }) => id === hunk);
    // Only the document in front can be saved without a formatter's rewriting it.
    if (document !== vscode.window.activeTextEditor?.document) await vscode.window.showTextDocument(document);
    await vscode.commands.executeCommand("workbench.action.files.saveWithoutFormatting");
    if (inFront && inFront.document !== document)
      await vscode.window.showTextDocument(inFront.document, inFront.viewColumn);
    if (document.isDirty) throw new Error(`${listed.path} could not be saved, so nothing is rejected.`);
    if (hunk === undefined) continue;
    await review.load();
    const now = (await review.in(document))?.hunks.find(
      (one) => one.oldText === was?.oldText && rangeOf(document, one).intersection(rangeOf(document, was)),
    );
    if (!now) throw new Error("What you typed has altered that change. Look at it again.");
    return { path, hunk: now.id };
  }
  return { path, hunk };
}

/** Saves the unsaved files that `/reject` would change. `named` is `all` or a path. */
export async function saveBeforeRejecting(parts: Parts, named: string): Promise<void> {
  await parts.review.load();
  const uri = parts.workbench.connected?.root.uri(named);
  const file = uri && parts.review.fileAt(uri);
  if (named === "all") await saveTyped(parts, {});
  else if (file) await saveTyped(parts, { path: file.path });
}

async function decide(parts: Parts, verdict: "keep" | "reject", target: Target): Promise<void> {
  const { workbench, review } = parts;
  const { front, id: sessionId } = await workbench.shown();
  const line = await lineOf(parts, target);
  const document = vscode.window.activeTextEditor?.document;
  const inFront = document && review.fileAt(document.uri)?.path;
  const leadsOn = review.isTouring && inFront && inFront === target.path;
  const meant = verdict === "reject" ? await saveTyped(parts, target) : target;
  const done = await front.call(verdict, { sessionId, ...meant }).finally(() => review.load());
  const left = done?.conflicts.map((path) => `${path} has changed since, and was left as it is.`) ?? [];
  const trouble = [...left, ...(done?.warnings ?? [])].join(" ");
  if (trouble) void vscode.window.showWarningMessage(inert(trouble));
  const spent = vscode.window.tabGroups.all
    .flatMap(({ tabs }) => tabs)
    .filter(
      ({ input }) =>
        input instanceof vscode.TabInputText && input.uri.scheme === BEFORE && !review.fileAt(input.uri),
    );
  if (leadsOn) await goToNext(review, line === undefined ? undefined : line - 1);
  await vscode.window.tabGroups.close(spent, true).then(undefined, () => undefined);
}

/** Goes to the first change that waits. With none, it shows all that the turn or the session did. */
export async function beginReview({ workbench, review }: Parts, turnId?: string): Promise<void> {
  const session = await workbench.shown();
  const [ofTurn] = await Promise.all([turnId ? changedFiles(session, turnId) : undefined, review.load()]);
  const file = review.files.find(({ path }) => ofTurn?.some((one) => one.path === path) ?? true);
  await (file ? goToFile(review, file) : showDiff(session, turnId));
}

export const reviewCommands: Commands = {
  // A button in a view's title is given the focused row, so this takes no path.
  reviewChanges: (parts, { turnId }) => beginReview(parts, turnId),

  async reviewFile({ workbench, review }, { path }) {
    const file = review.files.find((one) => one.path === path);
    await (file ? goToFile(review, file) : showDiff(await workbench.shown(), undefined, path));
  },

  async compareFile(parts, subject) {
    const uri = (await parts.workbench.front()).root.uri(fileOf(parts, subject));
    const file = parts.review.fileAt(uri);
    if (file && parts.review.uriOf(file).scheme === BEFORE) return goToFile(parts.review, file);
    const line = await lineOf(parts, subject);
    const selection = line === undefined ? undefined : new vscode.Range(line, 0, line, 0);
    const title = `${basename(uri.path)} (to review)`;
    await vscode.commands.executeCommand("vscode.diff", uri.with({ scheme: BEFORE }), uri, title, {
      selection,
    });
  },

  async nextChange(parts, subject) {
    const line = (await lineOf(parts, subject)) ?? vscode.window.activeTextEditor?.selection.active.line;
    if (!(await goToNext(parts.review, line))) tell("There is nothing to review.");
  },

  keepChange: async (parts, subject) => decide(parts, "keep", await changeOf(parts, subject)),
  rejectChange: async (parts, subject) => decide(parts, "reject", await changeOf(parts, subject)),
  keepFile: (parts, subject) => decide(parts, "keep", { path: fileOf(parts, subject) }),
  rejectFile: (parts, subject) => decide(parts, "reject", { path: fileOf(parts, subject) }),
  keepAll: (parts) => decide(parts, "keep", {}),

  async rejectAll(parts) {
    const { files, totals } = parts.review;
    const detail = `${files
      .slice(0, 20)
      .map(({ path }) => path)
      .join("\n")}\n\nWhat you have kept stays. You can undo this.`;
    if (await confirm(`Reject ${totals?.summary ?? "all changes"}?`, detail, "Reject All"))
      await decide(parts, "reject", {});
  },

  async commentOnChange(parts, subject) {
    const { path = "", hunk } = await changeOf(parts, subject);
    const written = await parts.unsent.shown();
    if (!written) return;
    const old = written.comments.find((one) => one.path === path && (one.hunk ?? undefined) === hunk);
    const prompt = "Your comment on this change. It waits until you send all your comments";
    const store = (text: string): undefined => {
      const others = written.comments.filter((one) => one.path !== path || (one.hunk ?? undefined) !== hunk);
      const comments = text.trim() ? [...others, { path, hunk, text }] : others;
      parts.unsent.change(written.owner, { comments });
    };
    // It is stored at each key, so that closing the window loses none of it. Escape brings back the old one.
    const box = { prompt, value: old?.text, ignoreFocusOut: true, validateInput: store };
    store((await vscode.window.showInputBox(box)) ?? old?.text ?? "");
  },

  async dropComment({ unsent }, { path, hunk }) {
    const written = await unsent.shown();
    const comments = written?.comments.filter((one) => one.path !== path || (one.hunk ?? undefined) !== hunk);
    if (written) unsent.change(written.owner, { comments });
  },

  async sendComments({ workbench, unsent, chat }) {
    const { front, id: sessionId } = await workbench.shown();
    const written = await unsent.shown();
    if (!written?.comments.length)
      throw new Error("There are no comments to send. Comment on a change first.");
    const { comments } = written;
    if (areCommentsUnderWay) return;
    areCommentsUnderWay = true;
    await front.call("comment", { sessionId, comments }).finally(() => (areCommentsUnderWay = false));
    unsent.change(written.owner, { comments: written.comments.filter((one) => !comments.includes(one)) });
    await chat.compose();
  },
};
