// Highlighted code, and unified diffs.

import { common, createLowlight } from "lowlight";
import { tally } from "../../wording";
import { type Child, copyButton, el } from "../dom";

const lowlight = createLowlight(common);
/** Highlighting more than this would stall the page. */
const HIGHLIGHTED_CHARACTERS = 20_000;

type Tree = ReturnType<typeof lowlight.highlight>["children"][number];

function nodeOf(tree: Tree): Child {
  if (tree.type !== "element") return tree.type === "text" && tree.value;
  return el("span", (tree.properties.className as string[]).join(" "), ...tree.children.map(nodeOf));
}

export function highlighted(text: string, language: string): HTMLElement {
  const known = text.length <= HIGHLIGHTED_CHARACTERS && lowlight.registered(language);
  return el("code", "", ...(known ? lowlight.highlight(language, text).children.map(nodeOf) : [text]));
}

export function codeBlock(text: string, language: string): HTMLElement {
  return el("div", "code", el("pre", "", highlighted(text, language)), copyButton("Copy the code", text));
}

export function diffBlock(diff: string): HTMLElement {
  const lines = diff.replace(/\n$/, "").split("\n");
  const kinds: Record<string, string> = { "+": "added", "-": "removed", " ": "same" };
  const row = (line: string): HTMLElement => {
    const start = /^@@ \S+ \+(\d+)/.exec(line)?.[1];
    return el("div", kinds[line.charAt(0)] ?? "hunk", start ? `Line ${Math.max(1, Number(start))}` : line);
  };
  return el("pre", "diff", el("code", "", ...lines.map(row)));
}

export function diffSize(diff: string): HTMLElement {
  const { added, removed } = tally(diff);
  return el(
    "span",
    "size",
    added > 0 && el("span", "plus", `+${added}`),
    removed > 0 && el("span", "minus", `−${removed}`),
  );
}
