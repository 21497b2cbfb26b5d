// Status at a glance: the status bar item, and the context keys that menus depend on.

import * as vscode from "vscode";
import type { Workbench } from "../session/workbench";
import { fullness, inert, price, STATUS_WORDS, titleOf, usageInFull } from "../wording";
import { STATUS_ICONS } from "./sessions";

export function showStatus(workbench: Workbench): vscode.Disposable {
  const item = vscode.window.createStatusBarItem("status", vscode.StatusBarAlignment.Right);
  item.name = "Sidekeep";
  item.command = "sidekeep.focusChat";

  const draw = (): void => {
    const { session, problem } = workbench;
    const state = session?.state;
    const waiting = state?.status === "waiting";
    if (problem) {
      item.text = "$(warning) Sidekeep";
      item.tooltip = inert(problem.title ?? problem.message);
    } else if (state) {
      const status = state.node?.held ? "interrupted" : state.status;
      const [icon, words] = [STATUS_ICONS[status], STATUS_WORDS[status]];
      const full = state.window && `${fullness(state.window)} of context`;
      item.text = [`$(${icon.id}) Sidekeep: ${words}`, full, price(state.usage)].filter(Boolean).join(" · ");
      const lines = [titleOf(state), state.detail, state.model, usageInFull(state)];
      item.tooltip = inert(lines.filter(Boolean).join("\n"));
    } else {
      item.text = "$(comment) Sidekeep";
      item.tooltip = "Open the chat";
    }
    void vscode.commands.executeCommand("setContext", "sidekeep.hasSession", session !== undefined);
    void vscode.commands.executeCommand("setContext", "sidekeep.waiting", waiting);
  };

  draw();
  item.show();
  const listening = workbench.onNews(({ kind }) => {
    if (kind === "state" || kind === "switched") draw();
  });
  return vscode.Disposable.from(item, listening);
}
