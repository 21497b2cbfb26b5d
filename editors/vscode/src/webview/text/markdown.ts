// Markdown as elements. HTML stays text, an image is never loaded, and a link leads only to the web or to a file.

import MarkdownIt, { type Token } from "markdown-it";
import { el, link, titled } from "../dom";
import { run } from "../host";
import { codeBlock } from "./code";

const parser = new MarkdownIt({ html: false, linkify: true });
parser.linkify.set({ fuzzyLink: false, fuzzyEmail: false });

/** This matches a file's name, such as `src/main.rs` or `main.rs:12`. */
const NAMES_A_FILE = /^(?:[\w.-]+\/)+[\w.-]+\.\w+(?::\d+){0,2}$|^[\w.-]+\.\w+(?::\d+){1,2}$/;

/** In characters: what the side bar holds, and the least width at which a long cell reads well. */
const NARROW_TABLE = 40;
const WRAPPED_CELL = 24;

export class Markdown {
  readonly element = el("div", "markdown");
  private sources: string[] = [];

  /** Blocks whose source is as it was are kept, so a long reply streams cheaply and can be selected. */
  show(text: string): HTMLElement {
    const lines = text.split(/\r\n?|\n/);
    const blocks = topLevel(parser.parse(text, {}));
    const sources = blocks.map(([first]) => lines.slice(...(first?.map ?? [])).join("\n"));
    let same = 0;
    while (same < sources.length && sources[same] === this.sources[same]) same += 1;
    while (this.element.children.length > same) this.element.lastElementChild?.remove();
    for (const block of blocks.slice(same)) build(block, this.element);
    this.sources = sources;
    return this.element;
  }
}

export function markdown(text: string): HTMLElement {
  return new Markdown().show(text);
}

function topLevel(tokens: Token[]): Token[][] {
  const blocks: Token[][] = [];
  for (const token of tokens) {
    if (token.level === 0 && token.nesting >= 0) blocks.push([]);
    blocks.at(-1)?.push(token);
  }
  return blocks;
}

function build(tokens: Token[], root: HTMLElement): void {
  const open: HTMLElement[] = [];
  for (const token of tokens) {
    const parent = open.at(-1) ?? root;
    if (token.hidden) continue;
    if (token.type === "table_close") labelCells(parent as HTMLTableElement);
    if (token.nesting < 0) open.pop();
    else if (token.nesting > 0) open.push(parent.appendChild(container(token)));
    else if (token.type === "inline") build(token.children ?? [], parent);
    else parent.append(leaf(token, parent instanceof HTMLLIElement && !parent.hasChildNodes()));
  }
}

/** Where a wide table has no room, the style sheet makes each row a list, with the headings as labels. */
function labelCells(table: HTMLTableElement): void {
  const rows = Array.from(table.rows, ({ cells }) => Array.from(cells));
  const [headings = [], ...body] = rows;
  const widths = headings.map((_, column) =>
    rows.reduce((widest, cells) => Math.max(widest, cells[column]?.textContent.length ?? 0), 0),
  );
  const width = widths.reduce((sum, one) => sum + Math.min(one, WRAPPED_CELL) + 3, 0);
  table.classList.toggle("wide", body.length > 0 && width > NARROW_TABLE);
  for (const cells of body) {
    for (const [column, cell] of cells.entries()) cell.dataset.label = headings[column]?.textContent;
  }
}

/** A token's tag is one of the parser's own, never the writer's. */
function container(token: Token): HTMLElement {
  if (token.type === "link_open") return linkTo(String(token.attrGet("href")));
  const element = document.createElement(token.tag);
  if (element instanceof HTMLOListElement) element.start = Number(token.attrGet("start") ?? 1);
  element.style.textAlign = /right|center/.exec(String(token.attrGet("style")))?.[0] ?? "";
  return element;
}

function leaf({ type, content, info }: Token, beginsItem: boolean): Node | string {
  switch (type) {
    case "fence":
    case "code_block":
      return codeBlock(content.replace(/\n$/, ""), info.trim().split(/\s/, 1)[0] ?? "");
    case "code_inline":
      return NAMES_A_FILE.test(content)
        ? fileLink(content, el("code", "", content))
        : el("code", "", content);
    case "image":
      return `[image: ${content}]`;
    case "softbreak":
    case "hardbreak":
      return el("br");
    case "hr":
      return el("hr");
    case "text":
      return beginsItem ? content.replace(/^\[ \] /, "☐ ").replace(/^\[x\] /i, "☑ ") : content;
    default:
      return content;
  }
}

function linkTo(address: string): HTMLElement {
  if (/^https?:\/\//i.test(address)) return titled(address, Object.assign(el("a"), { href: address }));
  const hasScheme = /^[a-z][a-z\d+.-]*:(?!\d+(:\d+)?$)/i.test(address);
  return hasScheme || /^(#|\/\/|$)/.test(address) ? el("span") : fileLink(parser.normalizeLinkText(address));
}

function fileLink(place: string, label?: Node): HTMLElement {
  const [, path = place, line] = /^(.*?)(?::|#L)(\d+)(?:[:-]L?\d+)?$/.exec(place) ?? [];
  const open = (): void => run("openFile", { path, line: line ? Number(line) : undefined });
  return titled(`Open ${place}`, link(open, label));
}
