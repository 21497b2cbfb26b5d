// The generated types, arranged for looking up by name.

import type { Event as Envelope, Protocol } from "./generated";

export type * from "./generated";

export type Method = keyof Protocol["methods"];
export type Params<M extends Method> = Protocol["methods"][M]["params"];
export type Result<M extends Method> = Protocol["methods"][M]["result"];

export type Payloads = Protocol["payloads"];
export type EventType = keyof Payloads;

/** An event whose `event_type` narrows its `payload`. */
export type Event<T extends EventType = EventType> = {
  [Type in T]: Omit<Envelope, "event_type" | "payload"> & { event_type: Type; payload: Payloads[Type] };
}[T];

export type Notifications = Omit<Protocol["notifications"], "event"> & { event: Event };
