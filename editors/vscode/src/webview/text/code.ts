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

/**
 * Each line is highlighted by itself, in the language that the file's extension names. A brief diff suits a
 * narrow view: it has one line of context, and none of the indentation that its lines share.
 */
export function diffBlock(diff: string, path: string, isBrief: boolean): HTMLElement {
  const kinds: Record<string, string> = { "+": "added", "-": "removed", " ": "same" };
  const language = diff.length <= HIGHLIGHTED_CHARACTERS ? (path.split(".").pop() ?? "") : "";
  const rows: HTMLElement[] = [];
  let number = 0;
  const lines = diff.replace(/\n$/, "").split("\n");
  const isFar = (index: number): boolean =>
    isBrief &&
    lines[index]?.charAt(0) === " " &&
    !lines.slice(Math.max(0, index - 1), index + 2).some((near) => /^[+-]/.test(near));
  const indent = lines.reduce(
    (least, line, index) => {
      const blanks = /^[ +-](\s*)\S/.exec(line)?.[1];
      return blanks === undefined || isFar(index) ? least : Math.min(least, blanks.length);
    },
    isBrief ? Infinity : 0,
  );
  for (const [index, line] of lines.entries()) {
    const kind = kinds[line.charAt(0)];
    const start = /^@@ \S+ \+(\d+)/.exec(line)?.[1];
    if (start) {
      number = Number(start);
      if (rows.length > 0) rows.push(el("div", "aside", "⋯"));
    } else if (isFar(index)) {
      number += 1;
    } else if (kind) {
      const margin = el("span", "margin", `${kind === "removed" ? "" : number++} ${line.charAt(0)}`);
      rows.push(el("div", kind, margin, highlighted(line.slice(1 + indent), language)));
    } else {
      rows.push(el("div", "aside", line));
    }
  }
  return el("pre", "diff", ...rows);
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
