// The scrolling conversation. It holds only its latest rows, and asks for earlier ones as they are reached.

import type { Live, Page } from "../../chat/messages";
import type { Draft, Event } from "../../protocol";
import { endsDraft, withDelta } from "../../session/draft";
import { button, el, iconButton } from "../dom";
import { send } from "../host";
import { Arriving } from "./arriving";
import { Rows } from "./rows";

/** While the end is in view, the oldest rows past this many are dropped. */
const ROWS_KEPT = 400;
const NEAR_END_PIXELS = 40;

export class Transcript {
  private readonly earlier = button("link earlier", () => this.askEarlier(), "Show earlier messages");
  private readonly list = el("div", "rows");
  private readonly arriving = new Arriving();
  private readonly scroller: HTMLElement;
  private readonly toEnd = iconButton("arrow-down", "Go to the end", () => this.follow());
  readonly element: HTMLElement;

  private delivered = new Set<string>();
  private rows = new Rows(this.list, this.delivered);
  private draft: Draft | null = null;
  private oldest = 0;
  private asked = false;
  private following = true;
  private scrolledTo = 0;
  /** Where a page may begin. */
  private replies: number[] = [];
  private reverts: { at: number; to: number }[] = [];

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

  get hasFailed(): boolean {
    return this.rows.outcome === "failed";
  }

  open(page: Page, draft: Draft | null): void {
    this.list.replaceChildren();
    this.delivered = new Set();
    this.rows = new Rows(this.list, this.delivered);
    [this.replies, this.reverts, this.asked] = [[], [], false];
    this.begin(page);
    for (const event of page.events) this.add(event, this.rows);
    this.markUndone();
    this.arriving.show((this.draft = draft));
    this.follow();
  }

  take(items: Live[]): void {
    const reverts = this.reverts.length;
    for (const item of items) {
      if ("delta" in item) {
        this.draft = withDelta(this.draft, item.delta);
      } else if ("event" in item) {
        if (endsDraft(item.event)) this.draft = null;
        this.add(item.event, this.rows);
      }
    }
    if (this.reverts.length > reverts) this.markUndone();
    if (this.following) this.dropOldest();
    this.arriving.show(this.draft);
  }

  /** With no page, the request failed, and may be made again. */
  prepend(before: number, page: Page | undefined): void {
    this.asked = false;
    if (!page || before !== this.oldest) return;
    const anchor = this.list.firstElementChild;
    const top = anchor?.getBoundingClientRect().top ?? 0;
    const fragment = new DocumentFragment();
    const rows = new Rows(fragment, this.delivered);
    for (const event of page.events) this.add(event, rows);
    this.list.prepend(fragment);
    this.begin(page);
    this.markUndone();
    this.scroller.scrollTop += (anchor?.getBoundingClientRect().top ?? 0) - top;
  }

  follow(): void {
    this.following = this.toEnd.hidden = true;
    this.scroller.scrollTop = this.scroller.scrollHeight;
    this.scrolledTo = this.scroller.scrollTop;
  }

  private begin({ events, hasEarlier }: Page): void {
    this.oldest = events[0]?.sequence ?? 0;
    this.earlier.hidden = !hasEarlier;
  }

  private add(event: Event, rows: Rows): void {
    rows.add(event);
    if (event.event_type === "ModelReply") this.replies.push(event.sequence);
    if (event.event_type === "Reverted" && event.payload.conversation) {
      this.reverts.push({ at: event.sequence, to: event.payload.to_sequence });
    }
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
    const firstKept = this.list.children[this.list.childElementCount - ROWS_KEPT];
    if (!firstKept) return;
    const start = Math.max(0, ...this.replies.filter((reply) => reply <= sequenceOf(firstKept)));
    if (start <= this.oldest) return;
    while (this.list.firstElementChild && sequenceOf(this.list.firstElementChild) < start) {
      this.list.firstElementChild.remove();
    }
    this.replies = this.replies.filter((reply) => reply >= start);
    this.oldest = start;
    this.earlier.hidden = false;
  }

  /** Dims what a revert took back. A revert that was itself taken back counts for nothing. */
  private markUndone(): void {
    if (this.reverts.length === 0) return;
    const standing: typeof this.reverts = [];
    for (const revert of this.reverts.toSorted((a, b) => b.at - a.at)) {
      if (revert.at <= (standing.at(-1)?.to ?? Infinity)) standing.push(revert);
    }
    for (const row of this.list.children) {
      const sequence = sequenceOf(row);
      row.classList.toggle(
        "undone",
        standing.some(({ at, to }) => to < sequence && sequence < at),
      );
    }
  }
}

function sequenceOf(row: Element): number {
  return Number(row.getAttribute("data-sequence"));
}
