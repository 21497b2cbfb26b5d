// What the scripted model does to examples/temperature.

import { call } from "./model.js";

export const FIX = call("edit", { path: "temperature.py", old: "+ 23", new: "+ 32" });

export function delegate(mission, scope) {
  const report = { sections: [], maxTokens: 400 };
  const brief = {
    briefVersion: 1,
    role: "worker",
    mission,
    scope: [scope],
    tokenCap: 50_000,
    depth: 0,
    report,
  };
  return call("subsession_spawn", { brief });
}

export function finish(summary) {
  return call("subsession_report", { kind: "final", outcome: "done", summary });
}
