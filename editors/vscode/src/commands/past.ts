// Marking points in a session, and going back to them.

import * as vscode from "vscode";
import type { Subject } from "../chat/messages";
import type { Event, Restoration, Revert } from "../protocol";
import type { Session } from "../session/session";
import { ago, count, firstLine, inert } from "../wording";
import type { Commands } from "./command";
import { type Choice, complain, confirm, pick, tell } from "./dialogs";
import { browseEvents } from "./events";

const POINTS_OFFERED = 200;
const PATHS_LISTED = 10;

async function points({ front, id: sessionId }: Session): Promise<Choice<Subject>[]> {
  const types = ["UserInput", "Checkpoint"];
  const { events } = await front.call("events", {
    sessionId,
    types,
    newestFirst: true,
    limit: POINTS_OFFERED,
  });
  return (events as Event[]).flatMap(({ event_type, payload, sequence, timestamp }): Choice<Subject>[] => {
    const description = ago(timestamp);
    if (event_type === "UserInput" && payload.origin === "person" && !payload.delivery) {
      const value = { sequence: sequence - 1, prompt: payload.content };
      const iconPath = new vscode.ThemeIcon("comment");
      return [{ value, description, iconPath, label: `Before: ${firstLine(payload.content)}` }];
    }
    if (event_type !== "Checkpoint" || payload.trigger !== "request") return [];
    const [value, iconPath] = [{ sequence: payload.base_sequence }, new vscode.ThemeIcon("bookmark")];
    return [{ value, description, iconPath, label: payload.label ?? "Checkpoint" }];
  });
}

function describe({ restored, uncertain, conflicts, warnings = [] }: Restoration): string {
  const list = (heading: string, paths: string[]): string => {
    const more = paths.length > PATHS_LISTED ? ` and ${paths.length - PATHS_LISTED} more` : "";
    return paths.length > 0 ? `${heading}: ${paths.slice(0, PATHS_LISTED).join(", ")}${more}` : "";
  };
  const parts = [
    list("Goes back", restored) || "No file goes back.",
    list("Changed while commands ran, perhaps by someone else", uncertain),
    list("Left alone", conflicts),
    ...warnings.slice(0, PATHS_LISTED),
  ];
  return parts.filter(Boolean).join("\n\n");
}

/** Shows what would happen, and asks. True if the conversation went back. */
async function revert({ front }: Session, question: string, asked: Revert): Promise<boolean> {
  const plan = await front.call("revert", { ...asked, dryRun: true });
  const ways: Record<string, Partial<Revert>> = { Revert: {} };
  if (plan.uncertain.length > 0) ways["Revert Those Too"] = { includeCommands: true };
  if (plan.restored.length > 0 && !asked.paths) ways["Revert Files Only"] = { filesOnly: true };
  const answer = await confirm(question, describe(plan), ...Object.keys(ways));
  if (!answer) return false;

  const chosen = { ...asked, ...ways[answer] };
  const { restored, conflicts, undoSequence: toSequence } = await front.call("revert", chosen);
  const left = conflicts.length > 0 ? ` Left alone: ${conflicts.join(", ")}.` : "";
  const words = inert(`Reverted, with ${count(restored.length, "file")} restored.${left}`);
  if (toSequence == null) {
    tell(`Nothing was reverted.${left}`);
    return false;
  }
  void vscode.window.showInformationMessage(words, "Undo").then(async (undo) => {
    if (undo) await front.call("revert", { ...chosen, toSequence }).catch(complain);
  });
  return !chosen.filesOnly && !chosen.paths;
}

export const pastCommands: Commands = {
  browseEvents: async ({ workbench }) => browseEvents(await workbench.shown()),

  async createCheckpoint({ workbench }) {
    const { front, id: sessionId } = await workbench.shown();
    const label = await vscode.window.showInputBox({ prompt: "A label for the checkpoint, if you like" });
    if (label !== undefined) await front.call("createCheckpoint", { sessionId, label: label || undefined });
  },

  async fork({ workbench, chat }, subject) {
    const session = await workbench.shown();
    const now: Choice<Subject> = { value: {}, label: "Now", iconPath: new vscode.ThemeIcon("repo-forked") };
    const point =
      subject.sequence === undefined ? await pick("Fork from", [now, ...(await points(session))]) : subject;
    if (!point) return;
    const fork = await session.front.call("fork", { sessionId: session.id, atSequence: point.sequence });
    await chat.show(fork.sessionId, point.prompt);
  },

  async revert({ workbench, chat }, subject) {
    const session = await workbench.shown();
    const point = subject.sequence === undefined ? await pick("Revert to", await points(session)) : subject;
    if (point?.sequence === undefined) return;
    const where = point.prompt ? `before "${firstLine(point.prompt)}"` : `event ${point.sequence}`;
    const asked = { sessionId: session.id, toSequence: point.sequence };
    if (await revert(session, `Take the conversation and the files back to ${where}?`, asked)) {
      await chat.compose({ text: point.prompt });
    }
  },

  async revertFile({ workbench }, { path }) {
    const session = await workbench.shown();
    if (!path) return;
    const asked = { sessionId: session.id, toSequence: 1, paths: [path] };
    await revert(session, `Take back this session's changes to ${path}?`, asked);
  },
};
