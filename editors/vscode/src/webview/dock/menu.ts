// The list that completes `@file` and `/command`.

import type { Completion } from "../../chat/messages";
import { el } from "../dom";
import { send } from "../host";

export class Menu {
  readonly element = el("ul", "menu");
  /** The word before the caret, while it is one to complete. */
  private word = "";
  private entries: Completion[] = [];
  private index = 0;

  constructor(
    private readonly input: HTMLTextAreaElement,
    private readonly completed: (text: string, isToRun: boolean) => void,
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
    this.entries = completions.toSorted((a, b) => Number(b.text === word) - Number(a.text === word));
    // An answer that comes late must not move what the person has gone down to.
    this.index = Math.max(
      0,
      this.entries.findIndex(({ text }) => text === chosen),
    );
    this.draw();
  }

  /** Gives true if the menu has used the key. */
  takeKey(key: string): boolean {
    const entry = this.entries[this.index];
    if (key === "ArrowLeft" || key === "ArrowRight" || key === "Home" || key === "End") this.close();
    if (!entry) return false;
    if (key === "Enter" || key === "Tab") {
      this.choose(entry, key === "Enter");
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
    const fits = ({ text }: Completion): boolean =>
      text.startsWith("/") ? text.toLowerCase().startsWith(`/${typed}`) : text.toLowerCase().includes(typed);
    const fitting = this.entries.filter(fits);
    this.index = 0;
    this.offer(this.word, fitting);
    send({ type: "complete", word: this.word });
  }

  private choose({ text, isWhole = false }: Completion, mayRun: boolean): void {
    const end = this.input.selectionStart;
    const isToRun = mayRun && isWhole && this.input.value === this.word;
    this.input.setRangeText(`${text} `, end - this.word.length, end, "end");
    this.close();
    this.completed(text, isToRun);
  }

  private draw(): void {
    const options = this.entries.map((entry, index) => {
      const name = entry.text.startsWith("@") ? entry.text.slice(1).split("/").pop() : entry.text;
      const option = el("li", "", el("span", "", name), el("span", "words", entry.detail));
      option.id = `completion-${index}`;
      option.title = entry.detail;
      option.role = "option";
      option.ariaSelected = String(index === this.index);
      option.addEventListener("mousedown", (press) => {
        press.preventDefault();
        this.choose(entry, true);
      });
      return option;
    });
    this.element.replaceChildren(...options);
    this.element.hidden = options.length === 0;
    options[this.index]?.scrollIntoView({ block: "nearest" });
    this.input.setAttribute("aria-activedescendant", options[this.index]?.id ?? "");
  }
}
