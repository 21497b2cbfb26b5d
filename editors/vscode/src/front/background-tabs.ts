// Tabs that stay behind the person's own for a while. Many language servers, TypeScript's and JSON's among
// them, check only the files that have a tab.

import * as vscode from "vscode";

/** It spans the gap between the questions before and after an edit, and that to the next edit. */
const KEPT_MS = 10_000;

function tabsOf(address: string): vscode.Tab[] {
  return vscode.window.tabGroups.all
    .flatMap(({ tabs }) => tabs)
    .filter(({ input }) => input instanceof vscode.TabInputText && input.uri.toString() === address);
}

export class BackgroundTabs {
  private readonly closing = new Map<string, NodeJS.Timeout>();
  /** A tab in which the person has moved the caret is theirs. */
  private readonly adopting = vscode.window.onDidChangeTextEditorSelection(({ textEditor, kind }) => {
    if (kind !== undefined) this.forget(textEditor.document.uri.toString());
  });

  /** Gives true if the file had no tab. */
  async open(uri: vscode.Uri): Promise<boolean> {
    const address = uri.toString();
    this.closing.get(address)?.refresh();
    if (tabsOf(address).length > 0) return false;
    const options = { background: true, preserveFocus: true, preview: false };
    await vscode.commands.executeCommand("vscode.openWith", uri, "default", options);
    this.forget(address);
    const close = (): void => {
      this.forget(address);
      // The person may be reading the one in front, also if it came there only because the window was empty.
      const unused = tabsOf(address).filter((tab) => !tab.isDirty && !tab.isActive && !tab.isPinned);
      vscode.window.tabGroups.close(unused, true).then(undefined, () => undefined);
    };
    this.closing.set(address, setTimeout(close, KEPT_MS));
    return true;
  }

  dispose(): void {
    this.adopting.dispose();
    for (const timer of this.closing.values()) clearTimeout(timer);
  }

  private forget(address: string): void {
    clearTimeout(this.closing.get(address));
    this.closing.delete(address);
  }
}
