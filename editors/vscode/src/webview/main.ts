// The chat's page: a transcript, and under it a dock with the composer.

import "@vscode/codicons/dist/codicon.css";
import "./style/base.css";
import "./style/transcript.css";
import "./style/text.css";
import "./style/dock.css";

import type { Problem, Surroundings, ToPage } from "../chat/messages";
import { approvalCard } from "./dock/approval";
import { Composer } from "./dock/composer";
import {
  backgroundCommands,
  blockedChildren,
  childBanner,
  problemCard,
  queuedPrompts,
  todoList,
  warningNotes,
} from "./dock/strips";
import { el, Slot } from "./dom";
import { send } from "./host";
import { activity, passingTrouble, recap, welcome } from "./transcript/tail";
import { Transcript } from "./transcript/transcript";

const banner = new Slot("banner", childBanner);
const tail = {
  welcome: new Slot("welcome", welcome),
  trouble: new Slot("", passingTrouble),
  activity: new Slot("", activity),
  recap: new Slot("", recap),
};
const dock = {
  warnings: new Slot("warnings", warningNotes),
  todos: todoList(),
  background: new Slot("", backgroundCommands),
  queued: new Slot("", queuedPrompts),
  blocked: new Slot("blocked", blockedChildren),
  approval: new Slot("", approvalCard),
  problem: new Slot("", problemCard),
};
const elements = (slots: Record<string, { element: HTMLElement }>): HTMLElement[] =>
  Object.values(slots).map(({ element }) => element);
const transcript = new Transcript(...elements(tail));
const composer = new Composer();

let sessionId: string | undefined;
let around: Surroundings | undefined;
/** Why the last prompt was not taken. */
let refusal: Problem | undefined;

function drawActivity(): void {
  const state = around?.problem ? undefined : around?.state;
  const hasFailed = transcript.hasFailed && !state?.node;
  tail.activity.show(
    state && { status: state.status, detail: state.detail, held: state.node?.held, hasFailed },
  );
}

function draw(): void {
  if (!around) return;
  const { state, problem, blocked, recent } = around;
  const hadFocus =
    document.hasFocus() && (document.activeElement !== document.body || composer.element.hidden);
  banner.show(state?.node);
  tail.welcome.show(transcript.isEmpty && !problem ? (state ? [] : recent) : undefined);
  drawActivity();
  tail.recap.show(state?.assist?.recap);
  dock.warnings.show(around.warnings);
  dock.todos.show(state?.todos);
  dock.background.show(state?.background);
  dock.queued.show(state?.queued);
  dock.blocked.show(state && blocked);
  dock.approval.show(state?.approvals[0]);
  dock.problem.show(problem ?? refusal);
  composer.show(around);
  // The button that was pressed may be gone now, or the composer may be back.
  if (hadFocus && document.activeElement === document.body) composer.focus();
}

function take(message: ToPage): void {
  switch (message.type) {
    case "open":
      sessionId = message.sessionId;
      refusal = undefined;
      tail.trouble.show(undefined);
      transcript.open(message.page, message.draft);
      composer.dropIfSent(message.page.events);
      break;
    case "live": {
      const last = message.items.at(-1);
      tail.trouble.show(last && "message" in last ? last.message : undefined);
      transcript.take(message.items);
      if (!transcript.isEmpty) tail.welcome.show(undefined);
      drawActivity();
      break;
    }
    case "earlier":
      if (message.sessionId === sessionId) transcript.prepend(message.before, message.page);
      break;
    case "surroundings":
      around = message.surroundings;
      draw();
      break;
    case "compose":
      composer.add(message.text, message.attachments);
      composer.focus();
      break;
    case "sent":
      refusal = message.problem;
      composer.settle(!refusal);
      transcript.follow();
      draw();
      break;
    case "completions":
      composer.menu.offer(message.word, message.completions);
      break;
  }
}

tail.activity.element.role = "status";
document.body.append(
  banner.element,
  transcript.element,
  el("footer", "dock", ...elements(dock), composer.element),
);
window.addEventListener("message", ({ data }: MessageEvent<ToPage>) => take(data));
send({ type: "ready" });
