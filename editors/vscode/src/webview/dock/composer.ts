// Where a prompt is written. Nothing leaves it until the service has taken the prompt.

import type { Addition, Surroundings, Unsent } from "../../chat/messages";
import type { Attachment, Delivery } from "../../protocol";
import { attachmentTag } from "../attachment";
import { button, type Child, el, icon, iconButton, Slot, titled } from "../dom";
import { keep, kept, run, runLine, send } from "../host";
import { Menu } from "./menu";
import { settings, usage } from "./settings";

function joined(first: string, second: string): string {
  return first.trim() && second ? `${first}\n\n${second}` : second || first;
}

export class Composer {
  private readonly input = el("textarea");
  readonly menu = new Menu(this.input, (text, isToRun) => {
    if (text.startsWith("@")) this.mentioned.add(text.slice(1));
    this.changed();
    if (isToRun) this.send("steer");
  });
  private readonly chip = new Slot("suggestion", (text: string) => this.drawChip(text));
  private readonly tags = new Slot("tags", () => this.drawTags());
  private readonly settings = new Slot("settings", settings);
  private readonly usage = new Slot("usage", usage);
  private readonly stop = iconButton("debug-stop", "Interrupt (Esc)", () => runLine("/interrupt"));
  private readonly sendButton = iconButton("arrow-up", "Send", () => this.send("steer"));
  readonly element = el(
    "div",
    "composer",
    this.menu.element,
    this.tags.element,
    el("div", "writing", this.input, this.chip.element),
    el("div", "bar", this.settings.element, this.usage.element, this.stop, this.sendButton),
  );

  private around: Surroundings | undefined;
  private attachments: Attachment[] = [];
  private readonly mentioned = new Set<string>();
  /** `left` is what its session had besides, if the person has gone to another one meanwhile. */
  private sending: (Unsent & { left?: Unsent & { owner: string } }) | undefined;
  private owner: string | undefined;
  private stored: Unsent | undefined;
  private lastSent = "";
  private owedFocus: HTMLElement | undefined;

  constructor() {
    ({ text: this.input.value, attachments: this.attachments } = kept());
    this.input.ariaLabel = "Prompt";
    this.sendButton.classList.add("send");
    this.stop.classList.add("stop");
    this.input.addEventListener("input", () => this.changed());
    this.input.addEventListener("paste", (paste) => this.takeImages(paste));
    this.input.addEventListener("keydown", (press) => {
      if (press.isComposing || !this.takeKey(press)) return;
      press.preventDefault();
      press.stopPropagation();
    });
    window.addEventListener("focus", () => {
      if (this.owedFocus || document.activeElement === document.body) this.focus(this.owedFocus);
    });
    this.changed();
  }

  show(around: Surroundings): void {
    this.around = around;
    const { state, project, hasOtherFolders } = around;
    const folder = hasOtherFolders ? project : undefined;
    this.settings.show({ model: state?.model, mode: state?.mode, effort: state?.effort, folder });
    this.usage.show(state && { window: state.window, usage: state.usage, turnUsage: state.turnUsage });
    this.element.hidden = state?.node != null && state.node.status !== "running";
    this.stop.hidden = !this.isBusy;
    this.input.placeholder = this.isBusy
      ? "Steer it, or Alt+Enter to queue"
      : `Ask for anything in ${project ?? "this project"}`;
    this.draw();
  }

  /** What is being written is never replaced. */
  add({ text, goesFirst, attachments = [], dropsAttachments }: Addition): void {
    if (dropsAttachments) this.attachments = [];
    const { value } = this.input;
    if (text && text.trim() !== value.trim())
      this.input.value = goesFirst ? joined(text, value) : joined(value, text);
    const held = new Set(this.attachments.map((one) => JSON.stringify(one)));
    this.attachments = [...this.attachments, ...attachments.filter((one) => !held.has(JSON.stringify(one)))];
    this.changed();
  }

  /** Puts away what was written for one session, and brings out what was written for another. */
  writeFor(owner: string, unsent: Unsent, takesOver: boolean): void {
    if (owner === this.owner) return;
    if (this.owner !== undefined && takesOver) {
      send({ type: "unsent", owner: this.owner, text: "", attachments: [] });
    } else if (this.owner !== undefined) {
      const left = { owner: this.owner, text: this.input.value, attachments: this.attachments };
      if (this.sending) this.sending.left ??= left;
      this.input.value = "";
      this.attachments = [];
      this.lastSent = "";
      this.menu.close();
    }
    this.owner = owner;
    this.stored = undefined;
    const isHeld = this.input.value.startsWith(unsent.text);
    this.add({ text: isHeld ? undefined : unsent.text, goesFirst: true, attachments: unsent.attachments });
  }

  /** Only VS Code gives the page the focus. Taking it could cut off what the person types elsewhere. */
  focus(instead?: HTMLElement | null): void {
    const target = instead?.isConnected ? instead : this.input;
    this.owedFocus = document.hasFocus() ? undefined : target;
    if (!this.owedFocus) target.focus();
  }

  /** Sends this text, or else what is written, with the attachments. */
  submit(given: string | undefined, delivery: Delivery): void {
    const text = given ?? this.input.value;
    if (!text.trim() && this.attachments.length === 0) return;
    const mentions = [...this.mentioned]
      .filter((path) => text.includes(`@${path}`) && !this.attachments.some((one) => one.path === path))
      .map((path): Attachment => ({ kind: "file_quote", path }));
    send({ type: "prompt", text: text.trimEnd(), attachments: [...this.attachments, ...mentions], delivery });
    this.sending = { text, attachments: this.attachments };
    this.attachments = [];
    if (given === undefined) this.input.value = "";
    this.draw();
  }

  /** A prompt that was refused comes back, before whatever has been typed since. */
  settle(taken: boolean): void {
    const sent = this.sending;
    this.sending = undefined;
    if (sent?.left) {
      if (taken) send({ type: "unsent", ...sent.left });
    } else if (sent && !taken) {
      this.input.value = joined(sent.text, this.input.value);
      this.attachments = [...sent.attachments, ...this.attachments];
    }
    this.changed();
  }

  private get isBusy(): boolean {
    const status = this.around?.state?.status;
    return status === "running" || status === "waiting";
  }

  private get canSend(): boolean {
    return !this.sending && (this.input.value.trim() !== "" || this.attachments.length > 0);
  }

  private get suggestion(): string {
    return this.input.value || this.sending ? "" : (this.around?.state?.assist?.suggestion ?? "");
  }

  private takeKey({ key, shiftKey, altKey, ctrlKey, metaKey }: KeyboardEvent): boolean {
    if (!shiftKey && this.menu.takeKey(key)) return true;
    const sends = altKey || ctrlKey || metaKey || (!shiftKey && this.around?.enterSends !== false);
    if (key === "Enter" && sends) this.send(altKey ? "queue" : "steer");
    else if (key === "Tab" && !shiftKey && !ctrlKey && this.suggestion) this.accept();
    else if (key === "Escape" && this.suggestion) this.dismiss();
    else if (key === "Escape" && this.isBusy) runLine("/interrupt");
    else if (key === "ArrowUp" && !this.input.value && this.lastSent) this.add({ text: this.lastSent });
    else return false;
    return true;
  }

  /** Sidekeep says what a line that starts with `/` is. If it is a prompt after all, it comes back to `submit`. */
  private send(delivery: Delivery): void {
    if (!this.canSend) return;
    const { value: text } = this.input;
    this.lastSent = text;
    if (text.startsWith("/")) {
      send({ type: "line", text: text.trimEnd(), typedWith: delivery });
      this.sending = { text, attachments: [] };
      this.input.value = "";
    } else {
      this.submit(undefined, delivery);
    }
    this.menu.close();
    this.draw();
  }

  private accept(): void {
    this.add({ text: this.suggestion });
    this.focus();
  }

  private dismiss(): void {
    const assist = this.around?.state?.assist;
    if (assist) send({ type: "dismiss", forMessageID: assist.forMessageID });
    this.focus();
  }

  private takeImages({ clipboardData }: ClipboardEvent): void {
    for (const file of clipboardData?.files ?? []) {
      if (!file.type.startsWith("image/")) continue;
      const reader = new FileReader();
      reader.addEventListener("load", () => {
        const data = (reader.result as string).split(",")[1];
        this.add({ attachments: [{ kind: "image", label: "Pasted image", data }] });
      });
      reader.readAsDataURL(file);
    }
  }

  private changed(): void {
    this.store();
    this.draw();
  }

  /** A prompt on its way counts as unsent. Pictures are large, so attachments go only when they change. */
  private store(): void {
    const underWay = this.sending?.left ? undefined : this.sending;
    const text = joined(underWay?.text ?? "", this.input.value);
    const attachments = [...(underWay?.attachments ?? []), ...this.attachments];
    const isCutOff = this.owner === undefined || this.around?.problem;
    keep(isCutOff ? { text, attachments: attachments.filter(({ data }) => !data) } : null);
    if (this.owner === undefined) return;
    const before = this.stored?.attachments;
    const areSame = before?.length === attachments.length && before.every((one, n) => one === attachments[n]);
    send({ type: "unsent", owner: this.owner, text, attachments: areSame ? undefined : attachments });
    this.stored = { text, attachments };
  }

  private draw(): void {
    this.chip.show(this.suggestion || undefined);
    this.tags.show([
      this.attachments.map(({ path, label, lines }) => [path, label, lines]),
      this.around?.editor,
    ]);
    this.sendButton.disabled = !this.canSend;
    this.sendButton.hidden = this.isBusy && !this.canSend;
  }

  private drawChip(text: string): Child[] {
    const use = button(
      "use",
      () => this.accept(),
      icon("sparkle"),
      el("span", "", text),
      el("kbd", "", "Tab"),
    );
    const dismiss = iconButton("close", "Dismiss the suggestion (Esc)", () => this.dismiss());
    return [el("div", "chip", titled("Put this in the input. Nothing is sent.", use), dismiss)];
  }

  private drawTags(): Child[] {
    const tags = this.attachments.map((attachment, index) =>
      attachmentTag(
        attachment,
        iconButton("close", "Remove the attachment", () => {
          this.attachments = this.attachments.toSpliced(index, 1);
          this.changed();
          this.focus();
        }),
      ),
    );
    const editor = this.around?.editor;
    if (!editor || tags.some((tag) => tag.textContent === editor.label)) return tags;
    const offer = button("tag offer", () => run(editor.action), icon("add"), el("span", "", editor.label));
    return [...tags, titled("Attach this", offer)];
  }
}
