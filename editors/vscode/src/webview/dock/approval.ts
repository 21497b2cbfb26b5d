// The question that a turn waits on, with the whole command or change.

import type { Access, Approval, Confinement, Decision } from "../../protocol";
import { visible } from "../../wording";
import { button, type Child, el, icon, titled } from "../dom";
import { send } from "../host";
import { diffBlock, diffSize, highlighted } from "../text/code";

const CONFINEMENTS: Record<Confinement, string> = {
  sandboxed: "Run this command in the sandbox",
  networked: "Run this command with the network",
  unsandboxed: "Run this command outside the sandbox",
  unavailable: "Run this command",
};

/** Where the summary would repeat what the card shows below it. */
function questionOf(access: Access): string | undefined {
  if (access.kind === "command") return CONFINEMENTS[access.confinement];
  return access.kind === "mcp" ? `Call the MCP tool ${access.server}/${access.tool}` : undefined;
}

/** It stays as it is if parsing would change it, as that rounds a large number. */
function laidOut(json: string): string {
  const value: unknown = JSON.parse(json);
  return JSON.stringify(value) === json ? JSON.stringify(value, null, 2) : json;
}

export function approvalCard({ approvalId, summary, access, diff, rule }: Approval): Child[] {
  const reason = el("input");
  reason.placeholder = reason.ariaLabel = "Or say what to do instead";
  const answer = (decision: Decision): void => {
    const words = decision === "deny" ? reason.value.trim() : "";
    send({ type: "approve", approvalId, decision, reason: words || undefined });
  };
  reason.addEventListener("keydown", ({ key, isComposing }) => {
    if (key === "Enter" && !isComposing && reason.value.trim()) answer("deny");
  });

  const command = access.kind === "command" ? access.command : undefined;
  const question = questionOf(access) ?? summary;
  const always = button("secondary", () => answer("always"), "Always allow");
  const card = el(
    "section",
    "card approval",
    el("header", "", icon("shield"), el("span", "words", `${visible(question)}?`), diff && diffSize(diff)),
    command && el("pre", "", highlighted(visible(command), "bash")),
    access.kind === "mcp" &&
      el("pre", "", highlighted(visible(laidOut(summary.slice(`${question} with `.length))), "json")),
    diff && diffBlock(visible(diff), "path" in access ? access.path : ""),
    rule && el("p", "rule", "Always allow saves ", el("code", "", visible(rule))),
    el(
      "div",
      "buttons",
      button("primary", () => answer("once"), "Allow"),
      access.kind !== "branch" &&
        (rule ? always : titled("Allow the same for the rest of this session", always)),
      button("secondary", () => answer("deny"), "Deny"),
    ),
    reason,
  );
  card.role = "alert";
  return [card];
}
