// Reads a transcript backwards, a page at a time.

import type { Page } from "../chat/messages";
import type { Front } from "../front/front";
import type { Event } from "../protocol";

export const PAGE_EVENTS = 300;

/** A page begins at a reply, so that no tool call is parted from its result. */
export function fromFirstReply(events: Event[]): Event[] | undefined {
  const start = events.findIndex((event) => event.event_type === "ModelReply");
  return start < 0 ? undefined : events.slice(start);
}

export async function pageBefore(front: Front, sessionId: string, sequence: number): Promise<Page> {
  let events: Event[] = [];
  for (;;) {
    const beforeSequence = events[0]?.sequence ?? sequence;
    const page = await front.call("events", {
      sessionId,
      beforeSequence,
      newestFirst: true,
      limit: PAGE_EVENTS,
    });
    events = [...(page.events as Event[]).reverse(), ...events];
    const whole = page.hasMore ? fromFirstReply(events) : events;
    if (whole) return { events: whole, hasEarlier: page.hasMore };
  }
}
