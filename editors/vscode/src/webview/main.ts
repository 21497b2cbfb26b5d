// The chat's page: a transcript, and under it a dock with the composer.

import "@vscode/codicons/dist/codicon.css";
import "./style/base.css";
import "./style/transcript.css";
import "./style/text.css";
import "./style/dock.css";

import type { Problem, Surroundings, ToPage } from "../chat/messages";
import { Composer } from "./dock/composer";
import { questionCard } from "./dock/question";
import {
  backgroundCommands,
  blockedChildren,
  childBanner,
  otherSessions,
  problemCard,
  queuedPrompts,
  reviewStrip,
  todoList,
  unsentComments,
  warningNotes,
} from "./dock/strips";
import { el, Slot } from "./dom";
import { send } from "./host";
import { activity, commandNotes, passingTrouble, recap, welcome } from "./transcript/tail";
import { Transcript } from "./transcript/transcript";

const needing = new Slot("banner needing", otherSessions);
const banner = new Slot("banner", childBanner);
const tail = {
  welcome: new Slot("welcome", welcome),
  notes: new Slot("", commandNotes),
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
  review: new Slot("review", reviewStrip),
  comments: new Slot("comments", unsentComments),
  question: new Slot("asking", questionCard),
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
  const doing = state?.detail ?? `${state?.activity?.verb ?? "working"}…`;
  tail.activity.show(
    state && { status: state.status, doing, held: state.node?.held, actions: transcript.actions },
  );
}

function draw(): void {
  if (!around) return;
  const { state, problem, unready, blocked, recent, notes, project } = around;
  const hadFocus =
    document.hasFocus() && (document.activeElement !== document.body || composer.element.hidden);
  needing.show(around.needing);
  banner.show(state?.node);
  tail.welcome.show(
    transcript.isEmpty && !problem && !unready ? { project, recent: state ? [] : recent } : undefined,
  );
  tail.notes.show(notes);
  drawActivity();
  tail.recap.show(state?.assist?.recap);
  dock.warnings.show(around.warnings);
  dock.todos.show(state?.todos);
  dock.background.show(state?.background);
  dock.queued.show(state?.queued);
  dock.blocked.show(state && blocked);
  dock.review.show(around.review);
  dock.comments.show(around.comments);
  dock.question.show(state?.questions[0]);
  dock.problem.show(problem ?? refusal ?? unready);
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
      break;
    case "live": {
      const last = message.news.at(-1);
      tail.trouble.show(last && "message" in last ? last.message : undefined);
      transcript.take(message.news);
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
    case "unsent":
      composer.writeFor(message.owner, message.unsent, message.takesOver);
      break;
    case "seek":
      transcript.seek(message.position);
      break;
    case "focusQuestion":
      composer.focus(dock.question.element.querySelector<HTMLElement>(".card"));
      break;
    case "compose":
      composer.add(message);
      composer.focus();
      break;
    case "submit":
      composer.submit(message.text, message.delivery);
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
  needing.element,
  banner.element,
  transcript.element,
  el("footer", "dock", ...elements(dock), composer.element),
);
window.addEventListener("message", ({ data }: MessageEvent<ToPage>) => take(data));
send({ type: "ready" });
