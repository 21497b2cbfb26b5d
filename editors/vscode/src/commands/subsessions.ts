// What a person can do about a subsession.

import * as vscode from "vscode";
import type { Subject } from "../chat/messages";
import type { NodeView } from "../protocol";
import type { Session } from "../session/session";
import { isSucceedable } from "../views/subsessions";
import { inert, statusOf, visible } from "../wording";
import type { Commands } from "./command";
import { type Choice, inertChoice, pick, tell } from "./dialogs";

/** The node of the row that was chosen, else one that the person picks. */
async function meant(
  session: Session,
  { sessionId }: Subject,
  fits: (node: NodeView) => boolean,
): Promise<NodeView | undefined> {
  const { nodes } = await session.front.call("tree", { sessionId: session.id });
  if (sessionId) return nodes.find(({ nodeId }) => nodeId === sessionId);
  const choices = nodes
    .filter(fits)
    .map((node) => ({ value: node, label: node.title, description: statusOf(node) }));
  return pick(choices.length > 0 ? "Which subsession?" : "No subsession fits", choices);
}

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
  async copyHandover({ workbench }, subject) {
    const session = await workbench.shown();
    const node = await meant(session, subject, () => true);
    if (!node) return;
    const { text } = await session.front.call("handover", { nodeId: node.nodeId });
    await vscode.env.clipboard.writeText(text);
    tell("The handover is copied. Paste it into any session.");
  },

  async startSuccessor({ workbench }, subject) {
    const session = await workbench.shown();
    const node = await meant(session, subject, isSucceedable);
    if (!node) return;
    const grant = await askGrant(node);
    if (grant) await session.front.call("succeed", { nodeId: node.nodeId, grant });
  },

  async stopSubsession({ workbench }, { sessionId }) {
    if (sessionId) await (await workbench.front()).call("interrupt", { sessionId });
  },
};
