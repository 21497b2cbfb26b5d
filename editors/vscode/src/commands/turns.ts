// Driving a turn, and choosing how the model works.

import * as vscode from "vscode";
import type { Front } from "../front/front";
import type { Decision } from "../protocol";
import { visible } from "../wording";
import type { Commands } from "./command";
import { type Choice, pick } from "./dialogs";

const EFFORTS = ["default", "low", "medium", "high", "xhigh", "max"] as const;

async function modelChoices(front: Front, current: string | null | undefined): Promise<Choice<string>[]> {
  const { models, default: preset, warnings } = await front.call("models", {});
  const note = (name: string): string => (name === current ? "current" : name === preset ? "default" : "");
  return [
    ...models.map((name) => ({ value: name, label: name, description: note(name) })),
    { value: "", label: "Another model…", detail: warnings.join("; "), alwaysShow: true },
  ];
}

export const turnCommands: Commands = {
  async interrupt({ workbench }, { turnId }) {
    const { front, id: sessionId } = await workbench.shown();
    await front.call("interrupt", { sessionId, turnId });
  },

  async resume({ workbench }) {
    const { front, id, state } = await workbench.shown();
    await front.call("resume", { sessionId: state.node?.rootId ?? id });
  },

  async compact({ workbench }) {
    const { front, id: sessionId } = await workbench.shown();
    await front.call("compact", { sessionId });
  },

  /** The chat is opened beside the question, because only it shows a whole command or diff. */
  async answer({ workbench, chat }) {
    const { front, id: sessionId, state } = await workbench.shown();
    const [approval] = state.approvals;
    if (!approval) return;
    if (!chat.visible) return chat.compose();
    const description = approval.rule ? `saves ${visible(approval.rule)}` : "for the rest of this session";
    const always: Choice<Decision> = { value: "always", label: "Always allow", description };
    const decision = await pick<Decision>(visible(approval.summary), [
      { value: "once", label: "Allow" },
      ...(approval.access.kind === "branch" ? [] : [always]),
      { value: "deny", label: "Deny" },
    ]);
    if (decision) await front.call("approve", { sessionId, approvalId: approval.approvalId, decision });
  },

  async chooseModel({ workbench }) {
    const front = await workbench.front();
    const current = workbench.session?.state.model;
    let model = await pick("The model for this session", modelChoices(front, current));
    if (model === "") {
      model = await vscode.window.showInputBox({ prompt: "As provider/model", value: current ?? "" });
    }
    if (!model) return;
    await front.call("setModel", { sessionId: (await workbench.shownOrNew(model)).id, model });
  },

  async chooseEffort({ workbench }) {
    const current = workbench.session?.state.effort ?? "default";
    const choices = EFFORTS.map((value) => ({
      value,
      label: value,
      description: value === current ? "current" : "",
    }));
    const effort = await pick("How hard the model thinks", choices);
    if (!effort) return;
    const { front, id: sessionId } = await workbench.shownOrNew();
    await front.call("setModel", { sessionId, effort });
  },

  async togglePlan({ workbench }) {
    const { front, id: sessionId, state } = await workbench.shownOrNew();
    await front.call("setMode", { sessionId, mode: state.mode === "plan" ? "normal" : "plan" });
  },
};
