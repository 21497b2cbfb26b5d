// An attachment as a small label, in the composer and in the transcript.

import type { Attachment } from "../protocol";
import { type Child, el, icon, titled } from "./dom";

const ICONS: Record<string, string> = { file_quote: "file", diagnostics: "warning", image: "file-media" };

export function attachmentTag(
  { kind, label, path, url, lines, quote }: Attachment,
  ...more: Child[]
): HTMLElement {
  const span = lines && (lines.start === lines.end ? `:${lines.start}` : `:${lines.start}-${lines.end}`);
  const name = [label, path && `${path.split("/").pop() ?? ""}${span ?? ""}`].filter(Boolean).join(" in ");
  const tag = el("span", "tag", icon(ICONS[kind] ?? "quote"), el("span", "", name || (url ?? kind)), ...more);
  return titled([path ?? url, quote?.slice(0, 600)].filter(Boolean).join("\n\n"), tag);
}
