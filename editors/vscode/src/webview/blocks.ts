// The parts that items and questions share: the blocks of a body, and cautions.

import type { Block, Caution, Todo } from "../protocol";
import { visible } from "../wording";
import { el, icon, note } from "./dom";
import { diffBlock, highlighted } from "./text/code";
import { markdown } from "./text/markdown";

const TODO_ICONS = { pending: "circle-large", doing: "arrow-circle-right", done: "pass-filled" };

/** A kind from a later release is drawn as text. */
export function drawBlock({ kind, text, path, todos = [] }: Block, isBrief = false): HTMLElement {
  switch (kind) {
    case "markdown":
      return markdown(text);
    case "diff":
      return diffBlock(text, path ?? "", isBrief);
    case "command":
    case "json":
      return el("pre", "", highlighted(text, kind === "json" ? "json" : "bash"));
    case "output":
      return el("pre", "", text.trimEnd());
    case "todos":
      return el("div", "plain", ...todos.map(todoRow));
    default:
      return el("div", kind === "error" ? "plain error" : "plain", text.trimEnd());
  }
}

export function todoRow({ text, status }: Todo): HTMLElement {
  return el("div", `todo ${status}`, icon(TODO_ICONS[status]), text);
}

export function cautionNotes(cautions: Caution[]): HTMLElement[] {
  return cautions.map(({ text }) => note("warning", "warning caution", visible(text)));
}
