// The reply that is arriving. The extension and the chat's page each keep it, from the same messages.

import type { Delta, Draft, Event } from "../protocol";

/** A retry has a new id, and starts afresh. */
export function withDelta(draft: Draft | null, { replyId, kind, text }: Delta): Draft {
  const base = draft?.replyId === replyId ? draft : { replyId, text: "", reasoning: "" };
  return { ...base, [kind]: base[kind] + text };
}

export function endsDraft(event: Event): boolean {
  if (event.event_type === "SessionEvent") return event.payload.state === "turn_ended";
  return ["ModelReply", "ReplyCut", "Compacted"].includes(event.event_type);
}
