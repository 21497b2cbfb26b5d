// A file as it would be without the changes that wait for review. It is the left side of a comparison, and it
// stands in for a file that has no lines to show.

import * as vscode from "vscode";
import { sentence } from "../wording";
import { BEFORE, type Review } from "./review";

export function provideFilesBefore(review: Review): vscode.Disposable {
  const stale = new vscode.EventEmitter<vscode.Uri>();
  const provider: vscode.TextDocumentContentProvider = {
    onDidChange: stale.event,
    async provideTextDocumentContent(uri) {
      const listed = review.fileAt(uri);
      if (listed?.hunks.length === 0) return sentence(listed.note ?? "");
      if (listed?.status === "deleted") return listed.hunks.map(({ oldText }) => oldText).join("");
      const document = await vscode.workspace
        .openTextDocument(uri.with({ scheme: "file" }))
        .then(undefined, () => undefined);
      if (!document) return "This file has no changes to review.";
      const lines = document.getText().split(/(?<=\n)/);
      for (const { line, lineCount, oldText } of (await review.in(document))?.hunks.toReversed() ?? []) {
        lines.splice(line - 1, lineCount, oldText);
      }
      return lines.join("");
    },
  };
  const renew = (fits: (uri: vscode.Uri) => boolean): void => {
    for (const { uri } of vscode.workspace.textDocuments)
      if (uri.scheme === BEFORE && fits(uri)) stale.fire(uri);
  };
  return vscode.Disposable.from(
    stale,
    vscode.workspace.registerTextDocumentContentProvider(BEFORE, provider),
    review.onChange(() => renew(() => true)),
    vscode.workspace.onDidChangeTextDocument(({ document: { uri } }) => {
      if (uri.scheme === "file") renew(({ path }) => path === uri.path);
    }),
  );
}
