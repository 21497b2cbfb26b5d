// What a person said, and what the model answered.

import type { UserInput } from "../../protocol";
import { count, firstLine } from "../../wording";
import { attachmentTag } from "../attachment";
import { button, copyButton, el, fold, icon, iconButton } from "../dom";
import { run } from "../host";
import { markdown } from "../text/markdown";

/** `before` is the point to go back to, if the input began a turn. */
export function inputRow({ content, origin, attachments = [] }: UserInput, before?: number): HTMLElement {
  if (origin === "report" || origin === "service") {
    const head = origin === "report" ? "The subsession's report" : firstLine(content);
    return fold("", [icon(origin === "report" ? "output" : "info"), el("span", "words", head)], () => [
      el("pre", "", content),
    ]);
  }
  const point = { sequence: before, prompt: content };
  const canGoBack = origin === "person" && before !== undefined;
  return el(
    "div",
    "prompt",
    el("div", "said", content),
    attachments.length > 0 && el("div", "tags", ...attachments.map((one) => attachmentTag(one))),
    canGoBack &&
      el(
        "div",
        "tools",
        iconButton("repo-forked", "Fork from before this prompt", () => run("fork", point)),
        iconButton("discard", "Revert to before this prompt", () => run("revert", point)),
      ),
  );
}

export function answerRow(text: string): HTMLElement {
  return el("div", "answer", markdown(text));
}

/** Stands under the end of a turn. */
export function turnFoot(turnId: string | undefined, files: number, answer: string): HTMLElement | undefined {
  if (files === 0 && !answer) return undefined;
  const review = (): void => run("reviewChanges", { turnId });
  return el(
    "div",
    "foot",
    files > 0 && button("pill", review, icon("diff"), `Review ${count(files, "changed file")}`),
    answer && copyButton("Copy the answer", answer),
  );
}
