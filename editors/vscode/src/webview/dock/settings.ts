// The line under the input: how the session is set, and how full the model's window is.

import type { SessionState } from "../../protocol";
import { fullness, usageInFull } from "../../wording";
import { button, type Child, el, icon, titled } from "../dom";
import { run, runLine } from "../host";

const NEARLY_FULL = 80;

export type Settings = Partial<Pick<SessionState, "model" | "mode" | "effort">> & { folder?: string };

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

export function usage(state: Pick<SessionState, "window" | "usage" | "turnUsage">): Child[] {
  if (!state.window) return [];
  const ring = el("span", state.window.percent < NEARLY_FULL ? "ring" : "ring full");
  ring.style.setProperty("--full", fullness(state.window));
  const meter = button("setting", () => runLine("/usage"), ring, fullness(state.window));
  meter.ariaLabel = `The window is ${fullness(state.window)} full`;
  return [titled(usageInFull(state), meter)];
}
