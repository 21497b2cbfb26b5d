// The reply that is arriving. The extension and the chat's page each keep it, from the same messages.

import type { Delta, Draft, Item } from "../protocol";

/** A retry has a new id, and starts afresh. */
export function withDelta(draft: Draft | null, { replyId, kind, text }: Delta): Draft {
  const base = draft?.replyId === replyId ? draft : { replyId, text: "", reasoning: "" };
  return { ...base, [kind]: base[kind] + text };
}

/** The draft is over once an item stands for it, or its turn has ended. */
export function afterItems(draft: Draft | null, items: Item[]): Draft | null {
  return items.some(({ replyId, kind }) => kind === "turn" || replyId === draft?.replyId) ? null : draft;
}

export function isUnderWay({ status }: Item): boolean {
  return ["pending", "queued", "waiting", "running"].includes(status);
}
