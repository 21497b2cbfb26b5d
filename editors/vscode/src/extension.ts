// Sidekeep for VS Code. It is a view: the service decides everything about a session, and outlives it.

import { join } from "node:path";
import * as vscode from "vscode";
import { Chat } from "./chat/chat";
import { UnsentPrompts } from "./chat/unsent";
import { offerFixes } from "./commands/attach";
import { registerCommands } from "./commands/register";
import { Diagnostics } from "./front/diagnostics";
import { Workbench } from "./session/workbench";
import { raiseAlerts } from "./views/alerts";
import { provideDocuments } from "./views/documents";
import { showStatus } from "./views/status";
import { Views } from "./views/views";

let active: Workbench | undefined;

export function activate(context: vscode.ExtensionContext): void {
  const log = vscode.window.createOutputChannel("Sidekeep");
  const diagnostics = new Diagnostics();
  const workbench = (active = new Workbench(context.workspaceState, log, diagnostics));
  void workbench.connect();
  const views = new Views(workbench);
  const unsent = new UnsentPrompts(join(context.globalStorageUri.fsPath, "unsent"));
  const chat = new Chat(context.extensionUri, workbench, views, unsent);

  context.subscriptions.push(
    log,
    diagnostics,
    views,
    vscode.window.registerWebviewViewProvider("sidekeep.chat", chat, {
      webviewOptions: { retainContextWhenHidden: true },
    }),
    ...registerCommands({ workbench, chat, views }, log),
    showStatus(workbench),
    raiseAlerts(workbench, chat),
    provideDocuments(workbench),
    offerFixes(),
    vscode.window.onDidChangeActiveTextEditor(chat.update),
    vscode.window.onDidChangeTextEditorSelection(chat.update),
    vscode.workspace.onDidGrantWorkspaceTrust(() => workbench.connect()),
    vscode.workspace.onDidChangeWorkspaceFolders(() => workbench.connect().then(chat.update)),
    vscode.workspace.onDidChangeConfiguration((change) => {
      if (change.affectsConfiguration("sidekeep.path")) void workbench.reconnect();
      if (change.affectsConfiguration("sidekeep.sendWith")) chat.update();
    }),
  );
}

export async function deactivate(): Promise<void> {
  await active?.stop();
}
