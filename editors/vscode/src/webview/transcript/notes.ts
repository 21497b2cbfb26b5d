// The one-line notes for events that are neither a message nor a tool call.

import type { Event, SessionEvent } from "../../protocol";
import { count, sentence } from "../../wording";
import { type Child, el, fold, icon, link } from "../dom";
import { run } from "../host";
import { markdown } from "../text/markdown";

export function note(picture: string, className: string, ...words: Child[]): HTMLElement {
  return el("div", `note ${className}`, icon(picture), el("span", "", ...words));
}

export function sessionLink(sessionId: string, words: string): HTMLElement {
  return link(() => run("openSession", { sessionId }), words);
}

export function noteFor({ event_type, payload }: Event): HTMLElement | undefined {
  switch (event_type) {
    case "SessionEvent":
      return sessionNote(payload);
    case "SystemError":
      return note("error", "error", sentence(payload.message));
    case "Checkpoint":
      if (payload.trigger !== "request") return undefined;
      return note("bookmark", "", payload.label ? `Checkpoint: ${payload.label}` : "Checkpoint");
    case "Compacted": {
      const summary = payload.summary?.text;
      if (!summary) return note("fold", "", "Made room in the model's window");
      return fold("", [icon("fold"), "Summarised the conversation so far"], () => [markdown(summary)]);
    }
    case "Reverted": {
      const files = count(payload.files.length, "file");
      return note(
        "discard",
        "",
        payload.conversation ? `Reverted the conversation and ${files}` : `Reverted ${files}`,
      );
    }
    case "FilesRestored": {
      const failures = payload.failed.map(({ path, reason }) => `${path} was not restored: ${reason}`);
      return failures.length > 0 ? note("warning", "warning", failures.join("\n")) : undefined;
    }
    case "PinsChanged":
      return note("pin", "", `Pinned: ${payload.pins.join("; ") || "nothing"}`);
    default:
      return undefined;
  }
}

function sessionNote(event: SessionEvent): HTMLElement | undefined {
  switch (event.state) {
    case "turn_ended":
      if (event.outcome === "interrupted")
        return note("debug-stop", "", sentence(event.message ?? "interrupted"));
      // The error that ended a turn has a note of its own.
      return event.message && event.reason !== "error"
        ? note("warning", "warning", sentence(event.message))
        : undefined;
    case "paused":
      return note("debug-pause", "warning", sentence(event.message));
    case "resumed":
      return note("debug-continue", "", event.reason === "crash" ? "Resumed after a crash" : "Resumed");
    case "model_chosen":
      return note("chip", "", `Model: ${event.model}`);
    case "effort_chosen":
      return note("chip", "", `Reasoning effort: ${event.effort ?? "default"}`);
    case "mode_chosen":
      return note(
        "checklist",
        "",
        event.mode === "plan" ? "Plan mode: it reads, and changes nothing" : "Left plan mode",
      );
    case "branch_changed":
      return note("git-branch", "", `Now on the branch ${event.branch ?? ""}`);
    case "background_ended":
      return note("terminal", "", sentence(event.message));
    case "forked":
      return note("repo-forked", "", "Forked from ", sessionLink(event.from, "another session"));
    default:
      return undefined;
  }
}
