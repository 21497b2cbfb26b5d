// Sidekeep for VS Code. It is a view: the service decides everything about a session, and outlives it.

import * as vscode from "vscode";
import { Chat } from "./chat/chat";
import { UnsentPrompts } from "./chat/unsent";
import { offerFixes } from "./commands/attach";
import type { Parts } from "./commands/command";
import { registerCommands } from "./commands/register";
import { Diagnostics } from "./front/diagnostics";
import { lookForProgramIn } from "./front/program";
import { provideFilesBefore } from "./review/before";
import { drawReview } from "./review/marks";
import { Review } from "./review/review";
import { Workbench } from "./session/workbench";
import { offerBubblewrap } from "./setup/bubblewrap";
import { raiseAlerts } from "./views/alerts";
import { provideDocuments } from "./views/documents";
import { showInbox } from "./views/inbox";
import { showStatus } from "./views/status";
import { Views } from "./views/views";

let active: Parts | undefined;

export function activate(context: vscode.ExtensionContext): void {
  lookForProgramIn(context);
  const log = vscode.window.createOutputChannel("Sidekeep");
  const diagnostics = new Diagnostics();
  const workbench = new Workbench(context.workspaceState, log, diagnostics);
  void workbench.connect();
  const unsent = new UnsentPrompts(workbench);
  const review = new Review(workbench);
  const views = new Views(workbench, review);
  const chat = new Chat(context.extensionUri, { workbench, views, review, unsent });
  active = { workbench, chat, views, review, unsent };

  context.subscriptions.push(
    log,
    diagnostics,
    views,
    vscode.window.registerWebviewViewProvider("sidekeep.chat", chat, {
      webviewOptions: { retainContextWhenHidden: true },
    }),
    ...registerCommands(active, log),
    review,
    drawReview(review, unsent),
    provideFilesBefore(review),
    showInbox(workbench, chat),
    showStatus(workbench),
    raiseAlerts(workbench, chat),
    provideDocuments(workbench),
    offerFixes(),
    offerBubblewrap(chat, context.globalState),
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
  await active?.unsent.secure();
  await active?.workbench.stop();
}
