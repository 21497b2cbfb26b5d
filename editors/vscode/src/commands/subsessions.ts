// What a person can do about a subsession.

import * as vscode from "vscode";
import type { Subject } from "../chat/messages";
import type { NodeView } from "../protocol";
import type { Session } from "../session/session";
import { isSucceedable } from "../views/subsessions";
import { inert } from "../wording";
import type { Commands } from "./command";
import { pick, tell } from "./dialogs";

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
    .map((node) => ({ value: node, label: node.title, description: node.status }));
  return pick(choices.length > 0 ? "Which subsession?" : "No subsession fits", choices);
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
    const grant = await vscode.window.showInputBox({
      title: inert(`Start a successor to "${node.title}"`),
      prompt: "What the successor alone may do without asking. Leave it empty to grant nothing.",
      value: node.needs ?? "",
    });
    if (grant === undefined) return;
    await session.front.call("succeed", { nodeId: node.nodeId, grant: grant.trim() || undefined });
  },

  async stopSubsession({ workbench }, { sessionId }) {
    if (sessionId) await (await workbench.front()).call("interrupt", { sessionId });
  },
};
