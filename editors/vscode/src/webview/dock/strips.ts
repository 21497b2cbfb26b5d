// The strips around the conversation: what waits in this session, and which others need the person.

import type { Problem, Surroundings } from "../../chat/messages";
import type {
  HunkComment,
  InboxEntry,
  NodeSummary,
  NodeView,
  QueuedPrompt,
  SessionState,
  Todo,
} from "../../protocol";
import { count, sentence, statusOf, TRUST_OFFER } from "../../wording";
import { todoRow } from "../blocks";
import { button, type Child, el, icon, iconButton, Slot, titled } from "../dom";
import { run, runLine, send } from "../host";
import { markdown } from "../text/markdown";

const BLOCKED_SHOWN = 3;

function strip(picture: string, words: string, ...more: Child[]): HTMLElement {
  return el("div", "strip", icon(picture), titled(words, el("span", "words", words)), ...more);
}

export function problemCard({ title, message, remedies }: Problem): Child[] {
  const buttons = remedies.map(({ label, action }, index) =>
    button(index === 0 ? "primary" : "secondary", () => run(action), label),
  );
  const card = el(
    "section",
    "card problem",
    el("header", "", icon("warning"), el("span", "words", title ?? message)),
    title && markdown(message),
    buttons.length > 0 && el("div", "buttons", ...buttons),
  );
  card.role = "alert";
  return [card];
}

export function warningNotes(warnings: string[]): Child[] {
  return warnings.map((message) => {
    const dismiss = iconButton("close", "Dismiss the warning", () =>
      send({ type: "dismissWarning", message }),
    );
    // The command only shows what trust would allow, so it is safe to offer whoever wrote these words.
    const words = sentence(message)
      .split(TRUST_OFFER)
      .flatMap((part, index) => [index > 0 && button("link", () => runLine("/trust"), "/trust"), part]);
    return el("div", "note warning", icon("warning"), el("span", "", ...words), dismiss);
  });
}

export function queuedPrompts(queued: QueuedPrompt[]): Child[] {
  return queued.map(({ turnId, title }) =>
    strip(
      "list-ordered",
      title,
      el("span", "aside", "queued"),
      iconButton("close", "Drop this prompt", () => send({ type: "dropQueued", turnId })),
    ),
  );
}

export function backgroundCommands(commands: SessionState["background"]): Child[] {
  return commands.map(({ id, command }) =>
    strip(
      "terminal",
      command,
      el("span", "aside", "running"),
      iconButton("debug-stop", "Stop this command", () => runLine(`/stop ${id}`)),
    ),
  );
}

export function blockedChildren(nodes: NodeView[]): Child[] {
  const more = nodes.length - BLOCKED_SHOWN;
  const strips = nodes.slice(0, BLOCKED_SHOWN).map(({ nodeId: sessionId, title }) =>
    strip(
      "lock",
      `Blocked: ${title}`,
      button("link", () => run("startSuccessor", { sessionId }), "Continue…"),
    ),
  );
  return [...strips, more > 0 && strip("ellipsis", `${more} more in the Subsessions view`)];
}

export function otherSessions([first, ...rest]: InboxEntry[]): Child[] {
  if (!first) return [];
  const { sessionId, label, title, detail, recap } = first;
  const open = button("link words", () => run("openSession", { sessionId }), title);
  const more = rest.length > 0 && button("link", () => run("showInbox"), `+${rest.length}`);
  const row = el("div", "strip", icon("bell-dot"), el("span", "aside", label), open, more);
  return [titled([title, detail, recap].filter(Boolean).join("\n\n"), row)];
}

export function reviewStrip({ summary, cannotReject }: NonNullable<Surroundings["review"]>): Child[] {
  return [
    el(
      "div",
      "strip",
      icon("diff"),
      titled(
        "Review them in the files",
        button("link words", () => run("reviewChanges"), summary),
      ),
      button("link", () => run("keepAll"), "Keep all"),
      !cannotReject && iconButton("discard", "Reject all", () => run("rejectAll")),
    ),
  ];
}

export function unsentComments(comments: HunkComment[]): Child[] {
  if (comments.length === 0) return [];
  const rows = comments.map(({ path, hunk, text }) =>
    strip(
      "comment",
      `${path.split("/").pop() ?? ""}: ${text}`,
      iconButton("close", "Drop this comment", () => run("dropComment", { path, hunk: hunk ?? undefined })),
    ),
  );
  return [
    el("div", "", ...rows),
    button("pill", () => run("sendComments"), icon("send"), `Send ${count(comments.length, "comment")}`),
  ];
}

export function childBanner(node: NodeSummary): Child[] {
  const { parentId, role } = node;
  const back = button("link", () => run("openSession", { sessionId: parentId }), "Back to its parent");
  return [strip("type-hierarchy-sub", `${sentence(statusOf(node))} · ${role} subsession`, back)];
}

/** It stays folded or unfolded as the list changes, and goes once all is done. */
export function todoList(): Slot<Todo[]> {
  const [head, body] = [el("summary", "head"), el("div", "body")];
  const details = el("details", "fold todos", head, body);
  return new Slot("", (todos) => {
    const done = todos.filter(({ status }) => status === "done").length;
    const next =
      todos.find(({ status }) => status === "doing") ?? todos.find(({ status }) => status === "pending");
    if (!next) return [];
    const progress = el("span", "aside", `${done} of ${todos.length}`);
    head.replaceChildren(icon("checklist"), el("span", "words", next.text), progress, icon("chevron-right"));
    body.replaceChildren(...todos.map(todoRow));
    return [details];
  });
}
