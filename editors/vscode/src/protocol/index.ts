// The generated types, arranged for looking up by name.

import type { Protocol } from "./generated";

export type * from "./generated";

export type Method = keyof Protocol["methods"];
export type Params<M extends Method> = Protocol["methods"][M]["params"];
export type Result<M extends Method> = Protocol["methods"][M]["result"];
export type Notifications = Protocol["notifications"];
