// Words that the views and the chat share.

import type { Item, NodeSummary, SessionState, Status, TokenTotals, WindowUse } from "./protocol";

const COMPACT = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });

export const STATUS_WORDS: Record<Status, string> = {
  idle: "idle",
  running: "working",
  waiting: "waiting for you",
  interrupted: "interrupted",
};

/** A warning that names this command lasts until the person has decided about trust. */
export const TRUST_OFFER = "`/trust`";

export const HELD = "It stands still until you resume the session that began it.";

export function compact(number: number): string {
  return COMPACT.format(number).replace("K", "k");
}

export function count(number: number, noun: string): string {
  return `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
}

export function firstLine(text: string): string {
  return text.trimStart().slice(0, 200).split("\n", 1)[0] ?? "";
}

export function headline({ verb, subject = "", detail }: Item): string {
  return [`${verb} ${subject}`.trim(), detail].filter(Boolean).join(" · ");
}

export function sentence(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

export function titleOf(session: Pick<SessionState, "title">): string {
  return session.title || "New session";
}

export function statusOf({
  status,
  held,
}: Pick<NodeSummary, "status" | "held">): NodeSummary["status"] | "held" {
  return held ? "held" : status;
}

export function ago(timestamp: number): string {
  const minutes = Math.floor((Date.now() - timestamp) / 60_000);
  if (minutes < 1) return "just now";
  if (minutes < 60) return `${minutes} min ago`;
  if (minutes < 24 * 60) return `${Math.floor(minutes / 60)} h ago`;
  return new Date(timestamp).toLocaleDateString(undefined, { day: "numeric", month: "short" });
}

export function fullness({ percent }: WindowUse): string {
  return `${percent}%`;
}

/** The text is empty where no price is known. */
export function price({ cost }: TokenTotals): string {
  if (cost == null) return "";
  return cost > 0 && cost < 0.01 ? "<$0.01" : `$${cost.toFixed(2)}`;
}

export function usageInFull(state: Pick<SessionState, "window" | "usage" | "turnUsage">): string {
  const { window, usage, turnUsage } = state;
  const spent = (totals: TokenTotals): string => {
    const { inputTokens, cachedTokens, outputTokens } = totals;
    const tokens = `${compact(inputTokens)} tokens in (${compact(cachedTokens)} cached), ${compact(outputTokens)} out`;
    return [tokens, price(totals)].filter(Boolean).join(" · ");
  };
  return [
    window && `The model's window: ${compact(window.used)} of ${compact(window.size)} tokens`,
    `This session: ${spent(usage)}`,
    `The last turn: ${spent(turnUsage)}`,
  ]
    .filter(Boolean)
    .join("\n");
}

/** Spells out the characters that could hide or reorder part of what a person is asked to approve. */
export function visible(text: string): string {
  return text.replace(
    /[^\P{Cc}\n\t]|\p{Cf}|[^\P{Z} ]/gu,
    (hidden) => `\\u{${hidden.codePointAt(0)?.toString(16) ?? ""}}`,
  );
}

/** VS Code turns `[a](command:…)` in a message into a link, and `$(name)` in a label into an icon. */
export function inert(text: string): string {
  return text.replaceAll("](", "]\u200b(").replaceAll("$(", "$\u200b(");
}

export function tally(diff: string): { added: number; removed: number } {
  const lines = diff.slice(Math.max(0, diff.search(/^@@/m))).split("\n");
  const beginning = (sign: string): number => lines.filter((line) => line.startsWith(sign)).length;
  return { added: beginning("+"), removed: beginning("-") };
}
