// Tells the agent what the editor's language servers find in a file, once that can be taken for current.

import { readFile } from "node:fs/promises";
import { setTimeout as pause } from "node:timers/promises";
import * as vscode from "vscode";
import type { LanguageClient } from "vscode-languageclient/node";
import { BackgroundTabs } from "./background-tabs";

/** A server reports in stages, such as syntax and then types. This much quiet is taken for the end. */
const SETTLING_MS = 300;
const POLL_MS = 25;

export class Diagnostics {
  /** When each open document last gave the language servers something new to look at. */
  private readonly changedAt = new WeakMap<vscode.TextDocument, number>();
  private readonly reportedAt = new WeakMap<vscode.TextDocument, number>();
  private readonly tabs = new BackgroundTabs();
  private readonly subscriptions = vscode.Disposable.from(
    this.tabs,
    vscode.workspace.onDidOpenTextDocument((document) => this.changedAt.set(document, performance.now())),
    vscode.workspace.onDidChangeTextDocument(({ document, contentChanges }) => {
      if (contentChanges.length > 0) this.changedAt.set(document, performance.now());
    }),
    vscode.languages.onDidChangeDiagnostics(({ uris }) => {
      const reported = new Set(uris.map(String));
      for (const document of vscode.workspace.textDocuments) {
        if (reported.has(document.uri.toString())) this.reportedAt.set(document, performance.now());
      }
    }),
  );

  answer(client: LanguageClient): void {
    client.onRequest("sidekeep/diagnostics", async (asked: { uri: string; waitMs: number }) => {
      const uri = client.protocol2CodeConverter.asUri(asked.uri);
      if (asked.waitMs > 0) await this.untilCurrent(uri, asked.waitMs);
      const found = vscode.languages.getDiagnostics(uri);
      return { diagnostics: found.map((one) => client.code2ProtocolConverter.asDiagnostic(one)) };
    });
  }

  dispose(): void {
    this.subscriptions.dispose();
  }

  private async untilCurrent(uri: vscode.Uri, waitMs: number): Promise<void> {
    const deadline = performance.now() + waitMs;
    const opened = await Promise.race([this.open(uri), pause(waitMs, undefined)]);
    if (!opened) return;
    const { document, isStale } = opened;
    const staleVersion = isStale ? document.version : undefined;
    // A server may say nothing about a file that was clean and still is, so only time can tell.
    const isCurrent = (): boolean => {
      const changedAt = this.changedAt.get(document) ?? -Infinity;
      const reportedAt = this.reportedAt.get(document) ?? -Infinity;
      const now = performance.now();
      return now - changedAt >= waitMs || (reportedAt > changedAt && now - reportedAt >= SETTLING_MS);
    };
    while (performance.now() < deadline && (document.version === staleVersion || !isCurrent())) {
      await pause(POLL_MS);
    }
  }

  /** There is nothing to wait for in a file that is missing, is not text, or is in no language. */
  private async open(uri: vscode.Uri): Promise<{ document: vscode.TextDocument; isStale: boolean } | null> {
    try {
      const document = await vscode.workspace.openTextDocument(uri);
      if (document.languageId === "plaintext") return null;
      if (await this.tabs.open(uri)) this.changedAt.set(document, performance.now());
      // VS Code reloads a document a moment after its file changes.
      const onDisk = await readFile(document.fileName, "utf8");
      return {
        document,
        isStale: !document.isDirty && comparable(onDisk) !== comparable(document.getText()),
      };
    } catch {
      return null;
    }
  }
}

/** A document has no byte order mark, and only one kind of line end. */
function comparable(text: string): string {
  return text.replace(/^\ufeff/, "").replace(/\r\n?/g, "\n");
}
