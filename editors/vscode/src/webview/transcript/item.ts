// Draws one item of a transcript. It goes by the item's fields alone, and knows no tool.

import type { Action, Block, Item, Topic } from "../../protocol";
import { count, firstLine, headline } from "../../wording";
import { attachmentTag } from "../attachment";
import { cautionNotes, drawBlock } from "../blocks";
import { button, type Child, copyButton, el, fold, icon, iconButton, link, note, titled } from "../dom";
import { run, runLine } from "../host";
import { diffSize } from "../text/code";

const ICONS: Partial<Record<Topic, string>> = {
  read: "file",
  search: "search",
  change: "edit",
  command: "terminal",
  todos: "checklist",
  subsession: "type-hierarchy-sub",
  background: "terminal",
  compaction: "fold",
  checkpoint: "bookmark",
  revert: "discard",
  setting: "settings",
  branch: "git-branch",
  fork: "repo-forked",
  pause: "debug-pause",
  resume: "debug-continue",
  error: "warning",
};

/** A change of no more lines than this is shown unasked. */
const SMALL_DIFF_LINES = 16;
/** A longer subject may be cut off in its row. */
const SHORT_SUBJECT = 24;

/** `answer` is the text that answered a turn. An item that has no row is shown above the composer, or by its step. */
export function drawItem(item: Item, answer = ""): HTMLElement | undefined {
  const { kind, topic, status, body = [] } = item;
  if (status === "queued" || item.turn?.isQuiet) return undefined;
  if (kind === "question") {
    const stepSaysAll = item.question?.kind === "permission" && item.stepId && body.length === 0;
    if (status === "waiting" || stepSaysAll) return undefined;
  }
  if (kind === "turn") return turnEnd(item, answer);
  if (kind !== "message") return entry(item);
  if (topic === "prompt") return prompt(item);
  return el("div", "answer", ...body.map(drawBriefly), item.detail && el("span", "aside", item.detail));
}

/** These actions hold only until the next turn starts or goes on, so they stand at the end of the transcript. */
export function endsWork({ kind, topic }: Item): boolean {
  return kind === "turn" || topic === "pause";
}

export function actionButton({ label, command }: Action, className = "pill"): HTMLElement {
  return titled(
    command,
    button(className, () => runLine(command), label),
  );
}

export function textOf(item: Item | undefined): string {
  return item?.body?.map(({ text }) => text).join("\n") ?? "";
}

function drawBriefly(block: Block): HTMLElement {
  return drawBlock(block, true);
}

function prompt(item: Item): HTMLElement {
  const { status, detail, attachments = [], revertPoint } = item;
  const point = { sequence: revertPoint?.sequence };
  return el(
    "div",
    status === "done" ? "prompt" : "prompt undelivered",
    el("div", "said", textOf(item)),
    attachments.length > 0 && el("div", "tags", ...attachments.map((one) => attachmentTag(one.attachment))),
    detail && el("span", "aside", detail),
    revertPoint &&
      el(
        "div",
        "tools",
        iconButton("repo-forked", "Fork from before this prompt", () => run("fork", point)),
        iconButton("discard", "Revert to before this prompt", () => run("revert", point)),
      ),
  );
}

function turnEnd(item: Item, answer: string): HTMLElement {
  const { status, turnId, body = [], files = [], moreFiles = 0 } = item;
  const changed = files.length + moreFiles;
  const review = (): void => run("reviewChanges", { turnId: turnId ?? undefined });
  const words = headline({ ...item, detail: "" });
  const hasSucceeded = status === "done";
  const why = body.map(({ text }) => `\n${text}`);
  return el(
    "div",
    "foot",
    !hasSucceeded &&
      note(status === "failed" ? "error" : "debug-stop", status === "failed" ? "error" : "", words, ...why),
    changed > 0 && button("pill", review, icon("diff"), `Review ${count(changed, "changed file")}`),
    answer && copyButton("Copy the answer", answer),
    hasSucceeded && titled(item.detail ?? "", el("span", "aside", words)),
  );
}

/** A step or a note: its headline, which unfolds to the details, and under it what must not be missed. */
function entry(item: Item): HTMLElement {
  const { kind, topic, tone, subject = "", body = [], cautions = [], actions = [] } = item;
  const isStep = kind === "step";
  const isInSight = (block: Block): boolean =>
    !isStep && !block.folded && (block.kind === "text" || block.kind === "error");
  const details = body.filter((block) => !isInSight(block));
  if (isStep && (subject.length > SHORT_SUBJECT || subject.includes("\n")) && !item.location) {
    details.unshift({ kind: topic === "command" ? "command" : "text", text: subject });
  }
  const isSmallDiff = ({ kind, folded, text }: Block): boolean =>
    kind === "diff" && !folded && text.split("\n").length <= SMALL_DIFF_LINES;
  const head = isStep ? stepHead(item) : noteHead(item, details.length > 0);
  const drawn =
    details.length > 0 ? fold(head, () => details.map(drawBriefly), body.some(isSmallDiff)) : undefined;
  const offered = endsWork(item) ? [] : actions.map((action) => actionButton(action, "link"));
  return el(
    "div",
    `entry ${isStep ? "step" : "remark"} tone-${tone}`,
    drawn ?? el("div", "head", ...head),
    ...cautionNotes(cautions),
    ...body.filter(isInSight).map(drawBriefly),
    offered.length > 0 && el("div", "actions", ...offered),
  );
}

function stepHead(item: Item): Child[] {
  const { verb, subject = "", detail, location, status } = item;
  const [name, open] = [firstLine(subject), sessionOpener(item)];
  const diff = item.body?.find(({ kind }) => kind === "diff");
  return [
    mark(item),
    el("span", "verb", verb),
    titled(
      name,
      el(
        "span",
        name === location?.path ? "subject path" : "subject",
        open ? link(open, name) : el("bdi", "", name),
      ),
    ),
    diff ? diffSize(diff.text) : detail && titled(detail, el("span", "detail", detail)),
    location &&
      status === "done" &&
      iconButton("go-to-file", "Open the file", () =>
        run("openFile", { path: location.path, line: location.line ?? undefined }),
      ),
  ];
}

/** A note that unfolds keeps to one line. */
function noteHead(item: Item, unfolds: boolean): Child[] {
  const words = headline(item);
  const open = sessionOpener(item);
  return [
    mark(item),
    titled(words, el("span", unfolds ? "words" : "", words)),
    open && iconButton("comment-discussion", "Open that session", open),
  ];
}

function mark({ kind, topic, status }: Item): HTMLElement {
  if (status === "waiting" || kind === "question") return icon("question");
  return icon(status === "running" ? "loading" : (ICONS[topic] ?? (kind === "step" ? "tools" : "info")));
}

function sessionOpener({ linkedSession: sessionId }: Item): (() => void) | undefined {
  return sessionId ? () => run("openSession", { sessionId }) : undefined;
}
