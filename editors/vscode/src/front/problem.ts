// A failure in words, with the commands that may mend it.

import { ResponseError } from "vscode-languageclient/node";
import type { Problem, Remedy } from "../chat/messages";
import type { ErrorCode } from "../protocol";
import { sentence } from "../wording";

/** A failure of the extension's own, as opposed to the service's refusal. */
export class Obstacle extends Error {
  constructor(readonly problem: Problem) {
    super(problem.message);
  }
}

export const RECONNECT: Remedy = { label: "Reconnect", action: "restart" };
export const SHOW_LOG: Remedy = { label: "Show log", action: "showLog" };
const SET_UP_MODEL: Remedy = { label: "Set up a model", action: "setUpModel" };
const OPEN_CONFIG: Remedy = { label: "Open config.toml", action: "openConfig" };

/** These end when the session goes on. Any other notice, such as an ignored setting, stays true. */
export function isPassing(code: ErrorCode): boolean {
  return ["MODEL_UNAVAILABLE", "JOURNAL_WRITE_FAILED", "SERVICE_UNAVAILABLE", "SERVICE_STOPPED"].includes(
    code,
  );
}

export function codeOf(error: unknown): ErrorCode | undefined {
  if (!(error instanceof ResponseError)) return undefined;
  return (error.data as { code?: ErrorCode } | undefined)?.code;
}

export function needsModel(
  reason = "Choose a provider and paste its key, or use a server on this machine.",
): Problem {
  return {
    title: "Sidekeep needs a model",
    message: sentence(reason),
    remedies: [SET_UP_MODEL, OPEN_CONFIG],
  };
}

export function problemOf(error: unknown): Problem {
  if (error instanceof Obstacle) return error.problem;
  const message = sentence(error instanceof Error ? error.message : String(error));
  switch (codeOf(error)) {
    case "NO_MODEL":
    case "KEY_MISSING":
      return needsModel(message);
    case "CONFIG_INVALID":
      return { title: "The settings have a mistake", message, remedies: [OPEN_CONFIG] };
    case "METHOD_NOT_FOUND":
      return { title: "Update the sidekeep program", message, remedies: [RECONNECT] };
    case "SERVICE_UNAVAILABLE":
      return { message, remedies: [RECONNECT, SHOW_LOG] };
    default:
      return { message, remedies: [] };
  }
}
