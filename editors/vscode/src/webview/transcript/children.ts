// A subsession's start and end, in its root's transcript.

import type { NodeClosed, NodeSpawned } from "../../protocol";
import { firstLine, sentence } from "../../wording";
import { el, fold, icon } from "../dom";
import { markdown } from "../text/markdown";
import { sessionLink } from "./notes";

const ICONS: Record<string, string> = { done: "pass", blocked: "lock", failed: "error" };

export function spawnedRow({ node_id, brief }: NodeSpawned): HTMLElement {
  const verb = el("span", "verb", brief.continues ? "Continue" : "Delegate");
  const title = el("span", "words", sessionLink(node_id, firstLine(brief.mission)));
  return fold("step", [icon("type-hierarchy-sub"), verb, title], () => [markdown(brief.mission)]);
}

/** The mission is unknown if the child began on an earlier page. */
export function closedRow({ node_id, status, report }: NodeClosed, mission = report.summary): HTMLElement {
  const { summary, sections = {}, blockers = [] } = report;
  const parts = [
    summary,
    ...Object.entries(sections).map(([name, text]) => `### ${name}\n${text}`),
    ...blockers.map((blocker) => `- ${blocker}`),
  ];
  const title = el("span", "words", sessionLink(node_id, firstLine(mission)));
  const head = [icon(ICONS[status] ?? "circle-slash"), el("span", "verb", sentence(status)), title];
  return fold("step", head, () => [markdown(parts.join("\n\n"))]);
}
