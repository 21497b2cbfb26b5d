import type { Chat } from "../chat/chat";
import type { Subject } from "../chat/messages";
import type { UnsentPrompts } from "../chat/unsent";
import type { Review } from "../review/review";
import type { Workbench } from "../session/workbench";
import type { Views } from "../views/views";

export interface Parts {
  workbench: Workbench;
  chat: Chat;
  views: Views;
  review: Review;
  unsent: UnsentPrompts;
}

/** Each is registered under `sidekeep.` and its name. */
export type Commands = Record<string, (parts: Parts, subject: Subject) => unknown>;
