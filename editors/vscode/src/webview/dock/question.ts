// The question that waits for an answer, with all that an answer would agree to. Any kind is drawn from its parts.

import type { Question, QuestionOption } from "../../protocol";
import { visible } from "../../wording";
import { cautionNotes, drawBlock } from "../blocks";
import { button, type Child, el, icon } from "../dom";
import { send } from "../host";
import { diffSize } from "../text/code";

function clock(timestamp: number): string {
  return new Date(timestamp).toLocaleTimeString(undefined, { timeStyle: "short" });
}

export function questionCard(question: Question): Child[] {
  const { questionId, kind, title, cautions = [], body = [], options = [], text, expiresAt } = question;
  const words = el("input");
  words.placeholder = words.ariaLabel = text?.label ?? "";
  const answer = (option: string | undefined): void => {
    const takesWords = text && option === (text.option ?? undefined);
    send({ type: "answer", questionId, option, text: (takesWords && words.value.trim()) || undefined });
  };
  const answerInWords = (): void => {
    if (words.value.trim()) answer(text?.option ?? undefined);
  };
  words.addEventListener("keydown", ({ key, isComposing }) => {
    if (key === "Enter" && !isComposing) answerInWords();
  });

  // The few short answers to a permission stand in a row, and any others in a list.
  const isPermission = kind === "permission";
  const optionButton = ({ id, label, description }: QuestionOption, index: number): HTMLElement => {
    const isPrimary = isPermission && index === 0 && cautions.length === 0;
    const meaning = !isPermission && description && el("span", "meaning", visible(description));
    return button(isPrimary ? "primary" : "secondary", () => answer(id), visible(label), meaning);
  };
  const meaningLine = ({ label, description }: QuestionOption): Child =>
    isPermission && description && el("p", "meaning", visible(`${label}: ${description}`));
  const diff = body.find((block) => block.kind === "diff");
  const card = el(
    "section",
    "card question",
    el(
      "header",
      "",
      icon(isPermission ? "shield" : "question"),
      el("span", "words", visible(title)),
      diff && diffSize(diff.text),
    ),
    ...cautionNotes(cautions),
    // Rendered Markdown could hide a part of itself, such as where a link leads.
    ...body.map((block) =>
      drawBlock({
        ...block,
        kind: block.kind === "markdown" ? "text" : block.kind,
        text: visible(block.text),
      }),
    ),
    options.length > 0 && el("div", isPermission ? "buttons" : "buttons list", ...options.map(optionButton)),
    ...options.map(meaningLine),
    text && el("div", "own-words", words, !text.option && button("primary", answerInWords, "Answer")),
    expiresAt != null && el("p", "meaning", `With no answer, the agent goes on at ${clock(expiresAt)}.`),
  );
  card.role = "alert";
  card.tabIndex = 0;
  // The answers stand after all that they agree to, so nobody reaches them without passing it.
  const answers = card.querySelector(".buttons");
  const inSight = new IntersectionObserver((sightings) => {
    if (!sightings.some(({ isIntersecting }) => isIntersecting)) return;
    inSight.disconnect();
    send({ type: "shown", questionId });
  });
  if (answers) inSight.observe(answers);
  return [card];
}
