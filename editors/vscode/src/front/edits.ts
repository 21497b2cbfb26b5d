// Puts the agent's edit into a buffer that has unsaved changes. VS Code reloads the other buffers itself.

import { readFile } from "node:fs/promises";
import * as vscode from "vscode";
import { ApplyWorkspaceEditRequest, type LanguageClient, TextDocumentEdit } from "vscode-languageclient/node";

export function takeEdits(client: LanguageClient): void {
  client.onRequest(ApplyWorkspaceEditRequest.type, async ({ edit }) => {
    const converter = client.protocol2CodeConverter;
    const converted = await converter.asWorkspaceEdit(edit);
    const documents: vscode.TextDocument[] = [];
    for (const change of edit.documentChanges?.filter((one) => TextDocumentEdit.is(one)) ?? []) {
      const uri = converter.asUri(change.textDocument.uri).toString();
      const document = vscode.workspace.textDocuments.find((open) => open.uri.toString() === uri);
      if (document?.version !== change.textDocument.version) return { applied: false };
      documents.push(document);
    }
    const applied = await vscode.workspace.applyEdit(converted);
    if (applied) for (const document of documents) void markSaved(document);
    return { applied };
  });
}

/**
 * The agent has written this same text to the disk. VS Code accepts a save that changes nothing, but would
 * refuse any later one, as the file is newer than what it had read.
 */
async function markSaved(document: vscode.TextDocument): Promise<void> {
  const onDisk = await readFile(document.fileName, "utf8").catch(() => undefined);
  if (onDisk?.replace(/^\ufeff/, "") !== document.getText()) return;
  if (document === vscode.window.activeTextEditor?.document) {
    await vscode.commands.executeCommand("workbench.action.files.saveWithoutFormatting");
    return;
  }
  // Any other document can only be saved with formatting and the like, so what those did is taken back.
  const [text, { version }] = [document.getText(), document];
  const restoring = vscode.workspace.onWillSaveTextDocument((saving) => {
    const isBeingTypedIn = document === vscode.window.activeTextEditor?.document;
    if (saving.document !== document || document.version === version || isBeingTypedIn) return;
    const whole = new vscode.Range(0, 0, document.lineCount, 0);
    saving.waitUntil(Promise.resolve([vscode.TextEdit.replace(whole, text)]));
  });
  try {
    await document.save();
  } finally {
    restoring.dispose();
  }
}
