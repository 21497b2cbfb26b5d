// The line under the input: how the session is set, and what it has cost.

import type { Surroundings } from "../../chat/messages";
import type { SessionState } from "../../protocol";
import { spent, spentInFull } from "../../wording";
import { button, type Child, el, icon, titled } from "../dom";
import { run, runLine } from "../host";

export type Settings = Partial<Pick<SessionState, "model" | "mode" | "effort">> &
  Pick<Surroundings, "folder">;

export function settings({ model, mode, effort, folder }: Settings): Child[] {
  const name = model ? model.slice(model.indexOf("/") + 1) : "Default model";
  const plan = button("setting", () => runLine("/plan"), icon("checklist"), "Plan");
  plan.ariaPressed = String(mode === "plan");
  return [
    folder &&
      titled(
        "Choose the folder",
        button("setting", () => run("chooseFolder"), icon("folder"), el("span", "words", folder)),
      ),
    titled(
      `Change the model${model ? ` (${model})` : ""}`,
      button("setting model", () => runLine("/model"), el("span", "words", name), icon("chevron-down")),
    ),
    effort &&
      titled(
        "Change the reasoning effort",
        button("setting", () => runLine("/effort"), effort),
      ),
    titled("In plan mode the agent reads and proposes, and changes nothing", plan),
  ];
}

export function usage({ usage, turnUsage }: Pick<SessionState, "usage" | "turnUsage">): Child[] {
  const turn = spent(turnUsage);
  return [
    titled(`${spentInFull(usage)}${turn && `\nThe last turn: ${turn}`}`, el("span", "words", spent(usage))),
  ];
}
