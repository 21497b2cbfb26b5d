// Starts a successor to a subsession, with a grant that the person ticks.

import * as vscode from "vscode";
import type { NodeView } from "../protocol";
import { inert, visible } from "../wording";
import type { Commands } from "./command";
import { type Choice, inertChoice } from "./dialogs";
import { runLine } from "./run";

/** A grant does not pass to a successor, which would block on what its predecessor was allowed. */
async function askGrant({ title: mission, grant = [], needs }: NodeView): Promise<string[] | undefined> {
  const title = inert(`Start a successor to "${mission}"`);
  const offer = (rule: string, description: string): Choice<string> =>
    inertChoice({ value: rule, label: visible(rule), description, picked: true });
  const another: Choice<string> = { value: "", label: "Another rule…", alwaysShow: true };
  const choices = [
    ...grant.map((rule) => offer(rule, "granted before")),
    ...(needs ? [offer(needs, "what blocked it")] : []),
    another,
  ];
  const placeHolder = "What the successor alone may do without asking";
  const chosen = await vscode.window.showQuickPick(choices, { title, placeHolder, canPickMany: true });
  if (!chosen?.includes(another)) return chosen?.map(({ value }) => value);

  const prompt = "A rule, such as cargo test * or write:docs/**";
  const rule = await vscode.window.showInputBox({ title, prompt, value: needs ?? "" });
  if (rule === undefined) return undefined;
  return [...new Set([...chosen.map(({ value }) => value), rule.trim()])].filter(Boolean);
}

export const subsessionCommands: Commands = {
  async startSuccessor(parts, { sessionId }) {
    const { front, id } = await parts.workbench.shown();
    const { nodes } = await front.call("tree", { sessionId: id });
    const node = nodes.find(({ nodeId }) => nodeId === sessionId);
    if (!node) return runLine(parts, "/succeed");
    const grant = await askGrant(node);
    if (grant) await front.call("succeed", { nodeId: node.nodeId, grant });
  },
};
