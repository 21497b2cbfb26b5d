// Puts the agent's edit into a buffer that has unsaved changes. VS Code reloads the other buffers itself.

import { readFile } from "node:fs/promises";
import * as vscode from "vscode";
import { ApplyWorkspaceEditRequest, type LanguageClient, TextDocumentEdit } from "vscode-languageclient/node";

/** The settings with which VS Code itself changes a document as it saves it. */
const TIDYING = [
  "editor.formatOnSave",
  "files.insertFinalNewline",
  "files.trimFinalNewlines",
  "files.trimTrailingWhitespace",
];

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
 * refuse any other, as the file is newer than what it had read.
 */
async function markSaved(document: vscode.TextDocument): Promise<void> {
  const onDisk = await readFile(document.fileName, "utf8").catch(() => undefined);
  const text = document.getText();
  if (!document.isDirty || onDisk?.replace(/^\ufeff/, "") !== text) return;
  if (document === vscode.window.activeTextEditor?.document) {
    await vscode.commands.executeCommand("workbench.action.files.saveWithoutFormatting");
  } else if (isTidiedOnSave(document)) {
    // Only the document in front can be saved as it is, and bringing it there could catch the person's keys.
    const waiting = vscode.window.onDidChangeActiveTextEditor((editor) => {
      if (editor?.document !== document && !document.isClosed) return;
      waiting.dispose();
      void markSaved(document);
    });
  } else {
    await saveUnchanged(document, text);
  }
}

function isTidiedOnSave(document: vscode.TextDocument): boolean {
  const settings = vscode.workspace.getConfiguration(undefined, document);
  const actions = Object.values(settings.get<object>("editor.codeActionsOnSave") ?? {});
  return TIDYING.some((name) => settings.get(name)) || actions.some((when) => when && when !== "never");
}

/** Other extensions may tidy a document as it is saved. The last listener has the last word. */
async function saveUnchanged(document: vscode.TextDocument, text: string): Promise<void> {
  const restoring = vscode.workspace.onWillSaveTextDocument((saving) => {
    const isBeingTypedIn = document === vscode.window.activeTextEditor?.document;
    if (saving.document !== document || document.getText() === text || isBeingTypedIn) return;
    const whole = new vscode.Range(0, 0, document.lineCount, 0);
    saving.waitUntil(Promise.resolve([vscode.TextEdit.replace(whole, text)]));
  });
  try {
    await document.save();
  } finally {
    restoring.dispose();
  }
}
