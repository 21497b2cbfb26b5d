// The reply that is arriving. Reasoning is not kept with a reply, so it shows only until the text begins.

import type { Draft } from "../../protocol";
import { el } from "../dom";
import { Markdown } from "../text/markdown";

const REASONING_SHOWN = 600;

export class Arriving {
  private readonly reasoning = el("div");
  private readonly thinking = el("div", "reasoning", this.reasoning);
  private readonly text = new Markdown();
  readonly element = el("div", "answer arriving", this.thinking, this.text.element);

  constructor() {
    this.show(null);
  }

  show(draft: Draft | null): void {
    this.element.hidden = !draft;
    this.thinking.hidden = !draft?.reasoning || draft.text !== "";
    this.reasoning.textContent = draft?.reasoning.slice(-REASONING_SHOWN).trim() ?? "";
    this.text.show(draft?.text ?? "");
  }
}
