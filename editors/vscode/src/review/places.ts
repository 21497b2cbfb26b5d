// Where a change lies in a document, and the way from one change to the next.

import * as vscode from "vscode";
import type { ReviewFile, ReviewHunk } from "../protocol";
import { BEFORE, type Review } from "./review";

/** Lines that were only removed are marked on the line after them. A stand-in is all one change. */
export function rangeOf(document: vscode.TextDocument, { line, lineCount }: ReviewHunk): vscode.Range {
  const last = document.lineCount - 1;
  const isWhole = document.uri.scheme === BEFORE;
  const start = isWhole ? 0 : Math.min(line - 1, last);
  const end = isWhole ? last : Math.min(start + Math.max(0, lineCount - 1), last);
  return new vscode.Range(new vscode.Position(start, 0), document.lineAt(end).range.end);
}

export function hunkAtCaret(editor: vscode.TextEditor, file: ReviewFile | undefined): ReviewHunk | undefined {
  return file?.hunks.find((hunk) => rangeOf(editor.document, hunk).contains(editor.selection.active));
}

export async function goToFile(review: Review, file: ReviewFile): Promise<void> {
  const document = await vscode.workspace.openTextDocument(review.uriOf(file));
  const [hunk] = (await review.in(document))?.hunks ?? [];
  reveal(await vscode.window.showTextDocument(document), hunk);
  review.isTouring = true;
}

/** Goes to the first change after this line of the active editor, or in the files that follow. False if there is none. */
export async function goToNext(review: Review, afterLine?: number): Promise<boolean> {
  const editor = vscode.window.activeTextEditor;
  if (editor && afterLine !== undefined) {
    const { document } = editor;
    const hunks = (await review.in(document))?.hunks ?? [];
    const hunk = hunks.find((one) => rangeOf(document, one).start.line > afterLine);
    if (hunk) {
      reveal(editor, hunk);
      review.isTouring = true;
      return true;
    }
  }
  const here = editor?.document.uri.fsPath ?? "";
  const file = review.files.find((one) => review.uriOf(one).fsPath > here) ?? review.files[0];
  if (file) await goToFile(review, file);
  return file !== undefined;
}

function reveal(editor: vscode.TextEditor, hunk: ReviewHunk | undefined): void {
  if (!hunk) return;
  const range = rangeOf(editor.document, hunk);
  editor.selection = new vscode.Selection(range.start, range.start);
  // The line before it is asked for too, or the row of actions could lie just out of sight.
  const above = new vscode.Position(Math.max(0, range.start.line - 1), 0);
  editor.revealRange(range.with({ start: above }), vscode.TextEditorRevealType.InCenterIfOutsideViewport);
}
