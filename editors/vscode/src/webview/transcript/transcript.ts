// The scrolling conversation. It holds only its latest rows, and asks for earlier ones as they are reached.

import type { Live, Page } from "../../chat/messages";
import type { Action, Draft, Item, LiveOutput } from "../../protocol";
import { afterItems, isUnderWay, withDelta } from "../../session/draft";
import { button, el, iconButton } from "../dom";
import { send } from "../host";
import { Arriving } from "./arriving";
import { drawItem, endsWork, textOf } from "./item";

/** While the end is in view, the oldest items past this many are dropped. */
const ITEMS_KEPT = 400;
/** To show a search's hit, earlier pages are loaded up to this many items. */
const ITEMS_SOUGHT = 3000;
const NEAR_END_PIXELS = 40;

interface Entry {
  item: Item;
  row?: HTMLElement;
}

export class Transcript {
  private readonly earlier = button("link earlier", () => this.askEarlier(), "Show earlier messages");
  private readonly list = el("div", "rows");
  private readonly arriving = new Arriving();
  private readonly scroller: HTMLElement;
  private readonly toEnd = iconButton("arrow-down", "Go to the end", () => this.follow());
  readonly element: HTMLElement;

  /** The entries are in the order of their positions. */
  private entries: Entry[] = [];
  private draft: Draft | null = null;
  /** Where the first page begins. An item that stands before it comes with its own page. */
  private oldest: number | undefined;
  /** The last lines of each command that runs, by its step. They may come before the step does. */
  private readonly outputs = new Map<string, HTMLElement>();
  private sought: number | undefined;
  private asked = false;
  private following = true;
  private scrolledTo = 0;

  /** `tail` stands under the last row. */
  constructor(...tail: HTMLElement[]) {
    const content = el("div", "content", this.earlier, this.list, this.arriving.element, ...tail);
    this.scroller = el("div", "scroller", content);
    this.scroller.tabIndex = 0;
    this.scroller.role = "region";
    this.scroller.ariaLabel = "Conversation";
    this.toEnd.classList.add("to-end");
    this.toEnd.hidden = this.earlier.hidden = true;
    this.element = el("main", "transcript", this.scroller, this.toEnd);

    this.scroller.addEventListener("scroll", () => this.scrolled());
    // Unfolding a step must not scroll it away.
    this.list.addEventListener("click", ({ target }) => {
      if (target instanceof Element && target.closest("details:not([open]) > summary"))
        this.following = false;
    });
    const resized = new ResizeObserver(() => (this.following ? this.follow() : this.scrolled()));
    resized.observe(content);
    resized.observe(this.scroller);
  }

  get isEmpty(): boolean {
    return this.list.childElementCount === 0 && this.earlier.hidden;
  }

  /** What the latest turn, or its pause, offers. */
  get actions(): Action[] {
    return this.entries.findLast(({ item }) => endsWork(item))?.item.actions ?? [];
  }

  open(page: Page, draft: Draft | null): void {
    this.list.replaceChildren();
    this.entries = [];
    this.outputs.clear();
    this.sought = undefined;
    this.asked = false;
    this.addPage(page);
    this.arriving.show((this.draft = draft));
    this.follow();
  }

  take(news: Live[]): void {
    for (const one of news) {
      if ("delta" in one) this.draft = withDelta(this.draft, one.delta);
      if ("output" in one) this.showOutput(one.output);
      if (!("items" in one)) continue;
      this.draft = afterItems(this.draft, one.items);
      for (const item of one.items) this.put(item);
    }
    if (this.following) this.dropOldest();
    this.arriving.show(this.draft);
  }

  /** With no page, the request failed, and may be made again. */
  prepend(before: number | undefined, page: Page | undefined): void {
    this.asked = false;
    if (!page || before !== this.oldest) return;
    const anchor = this.list.firstElementChild;
    const top = anchor?.getBoundingClientRect().top ?? 0;
    this.addPage(page);
    this.scroller.scrollTop += (anchor?.getBoundingClientRect().top ?? 0) - top;
    if (this.sought !== undefined) this.seek(this.sought);
  }

  /** Scrolls to the row at this position, or the last one before it. */
  seek(position: number): void {
    this.following = false;
    const isEarlier = position < (this.oldest ?? 0);
    this.sought = isEarlier && this.entries.length < ITEMS_SOUGHT ? position : undefined;
    if (this.sought !== undefined) {
      this.askEarlier();
      return;
    }
    const found = this.entries.findLast(({ item, row }) => row && item.position <= position)?.row;
    this.list.querySelector(".found")?.classList.remove("found");
    found?.classList.add("found");
    found?.querySelector("details")?.toggleAttribute("open", true);
    (found ?? this.earlier).scrollIntoView({ block: "start" });
  }

  follow(): void {
    this.following = this.toEnd.hidden = true;
    this.scroller.scrollTop = this.scroller.scrollHeight;
    this.scrolledTo = this.scroller.scrollTop;
  }

  private showOutput({ stepId, text }: LiveOutput): void {
    const lines = this.outputs.get(stepId) ?? el("pre", "live");
    this.outputs.set(stepId, lines);
    lines.replaceChildren(
      ...text
        .trimEnd()
        .split("\n")
        .map((line) => el("div", "", `${line}\n`)),
    );
    lines.hidden = !text.trim();
    const step = this.entries.findLast(({ item }) => item.id === stepId);
    if (step && isUnderWay(step.item) && !lines.isConnected) step.row?.append(lines);
  }

  private addPage({ items, hasMore }: Page): void {
    this.oldest = hasMore ? items[0]?.position : undefined;
    this.earlier.hidden = !hasMore;
    for (const item of items) this.put(item);
  }

  /** Adds an item, or replaces its earlier form. */
  private put(item: Item): void {
    const old = this.entries.findLast((entry) => entry.item.id === item.id);
    if (item.position < (this.oldest ?? 0) || (old && old.item.revision >= item.revision)) return;
    if (old) this.entries.splice(this.entries.lastIndexOf(old), 1);
    const answerId = item.turn?.answerId;
    const answer = answerId ? this.entries.findLast((entry) => entry.item.id === answerId) : undefined;
    const row = drawItem(item, textOf(answer?.item));
    const index = this.entries.findLastIndex((entry) => entry.item.position < item.position) + 1;
    if (!isUnderWay(item)) this.outputs.delete(item.id);
    if (row) {
      row.append(this.outputs.get(item.id) ?? "");
      row.classList.toggle("undone", item.reverted ?? false);
      if (old?.row?.querySelector("details")?.open)
        row.querySelector("details")?.toggleAttribute("open", true);
      this.list.insertBefore(row, this.entries.slice(index).find((entry) => entry.row)?.row ?? null);
    }
    old?.row?.remove();
    this.entries.splice(index, 0, { item, row });
  }

  /** Content that grows is no reason to stop following: only scrolling up is. */
  private scrolled(): void {
    const { scrollTop, scrollHeight, clientHeight } = this.scroller;
    const nearEnd = scrollHeight - scrollTop - clientHeight < NEAR_END_PIXELS;
    this.following = this.toEnd.hidden = nearEnd || (this.following && scrollTop >= this.scrolledTo);
    this.scrolledTo = scrollTop;
    if (!this.following && scrollTop < clientHeight) this.askEarlier();
  }

  private askEarlier(): void {
    if (this.asked || this.earlier.hidden) return;
    this.asked = true;
    send({ type: "earlier", before: this.oldest });
  }

  private dropOldest(): void {
    if (this.entries.length <= ITEMS_KEPT) return;
    for (const { row } of this.entries.splice(0, this.entries.length - ITEMS_KEPT)) row?.remove();
    this.oldest = this.entries[0]?.item.position;
    this.earlier.hidden = false;
  }
}
