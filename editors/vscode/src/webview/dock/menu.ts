// The list that completes `@file` and `/command`.

import type { Action, Completion } from "../../chat/messages";
import { el } from "../dom";
import { run, send } from "../host";

type Entry = Completion & { action?: Action };

const BUILT_IN: Entry[] = [
  { text: "/new", detail: "Start a session", action: "newSession" },
  { text: "/sessions", detail: "Switch session", action: "switchSession" },
  { text: "/model", detail: "Change the model", action: "chooseModel" },
  { text: "/effort", detail: "Change the reasoning effort", action: "chooseEffort" },
  { text: "/plan", detail: "Toggle plan mode", action: "togglePlan" },
  { text: "/diff", detail: "Review the changes", action: "reviewChanges" },
  { text: "/checkpoint", detail: "Mark this point", action: "createCheckpoint" },
  { text: "/revert", detail: "Go back to an earlier point", action: "revert" },
  { text: "/fork", detail: "Copy the session from a point", action: "fork" },
  { text: "/compact", detail: "Make room in the model's window", action: "compact" },
  { text: "/events", detail: "Browse the events", action: "browseEvents" },
];

export class Menu {
  readonly element = el("ul", "menu");
  /** The word before the caret, while it is one to complete. */
  private word = "";
  private entries: Entry[] = [];
  private index = 0;

  constructor(
    private readonly input: HTMLTextAreaElement,
    private readonly completed: (text: string) => void,
  ) {
    this.element.id = "completions";
    this.element.role = "listbox";
    input.setAttribute("aria-controls", this.element.id);
    input.addEventListener("input", () => this.look());
    input.addEventListener("click", () => this.close());
    this.close();
  }

  offer(word: string, completions: Completion[]): void {
    if (word !== this.word) return;
    const chosen = this.index > 0 ? this.entries[this.index]?.text : undefined;
    // The user's own command of a name wins.
    const builtIn = BUILT_IN.filter(
      ({ text }) => text.startsWith(word) && !completions.some((own) => own.text === text),
    );
    this.entries = [...builtIn, ...completions].sort(
      (a, b) => Number(b.text === word) - Number(a.text === word),
    );
    // An answer that comes late must not move what the person has gone down to.
    this.index = Math.max(
      0,
      this.entries.findIndex(({ text }) => text === chosen),
    );
    this.draw();
  }

  /** True if the key was the menu's. */
  takeKey(key: string): boolean {
    const entry = this.entries[this.index];
    if (key === "ArrowLeft" || key === "ArrowRight" || key === "Home" || key === "End") this.close();
    if (!entry) return false;
    if (key === "Enter" || key === "Tab") {
      this.choose(entry);
    } else if (key === "Escape") {
      this.close();
    } else if (key === "ArrowDown" || key === "ArrowUp") {
      this.index = (this.index + (key === "ArrowDown" ? 1 : this.entries.length - 1)) % this.entries.length;
      this.draw();
    } else {
      return false;
    }
    return true;
  }

  close(): void {
    [this.word, this.entries] = ["", []];
    this.draw();
  }

  private look(): void {
    const before = this.input.value.slice(0, this.input.selectionStart);
    this.word = /^\/[^\s/]*$|(?<=^|\s)@\S*$/.exec(before)?.[0] ?? "";
    if (!this.word) {
      this.close();
      return;
    }
    // What still fits stays until the answer comes, so Enter never takes an entry for an earlier word.
    const typed = this.word.slice(1).toLowerCase();
    const fitting = this.entries.filter(({ text, action }) => !action && text.toLowerCase().includes(typed));
    this.index = 0;
    this.offer(this.word, fitting);
    send({ type: "complete", word: this.word });
  }

  private choose({ text, action }: Entry): void {
    const end = this.input.selectionStart;
    this.input.setRangeText(action ? "" : `${text} `, end - this.word.length, end, "end");
    this.close();
    this.completed(text);
    if (action) run(action);
  }

  private draw(): void {
    const options = this.entries.map((entry, index) => {
      const name = entry.text.startsWith("@") ? entry.text.slice(1).split("/").pop() : entry.text;
      const option = el("li", "", el("span", "", name), el("span", "words", entry.detail));
      option.id = `completion-${index}`;
      option.role = "option";
      option.ariaSelected = String(index === this.index);
      option.addEventListener("mousedown", (press) => {
        press.preventDefault();
        this.choose(entry);
      });
      return option;
    });
    this.element.replaceChildren(...options);
    this.element.hidden = options.length === 0;
    options[this.index]?.scrollIntoView({ block: "nearest" });
    this.input.setAttribute("aria-activedescendant", options[this.index]?.id ?? "");
  }
}
