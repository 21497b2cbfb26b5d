// Builds elements. A string always becomes text: nothing on this page is ever parsed as HTML.

import { send } from "./host";

export type Child = Node | string | false | null | undefined;

export function present(children: Child[]): (Node | string)[] {
  return children.filter((child): child is Node | string => Boolean(child));
}

export function el<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  className = "",
  ...children: Child[]
): HTMLElementTagNameMap[Tag] {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...present(children));
  return element;
}

export function icon(name: string): HTMLElement {
  const element = el(
    "span",
    `codicon codicon-${name === "loading" ? "loading codicon-modifier-spin" : name}`,
  );
  element.ariaHidden = "true";
  return element;
}

export function button(className: string, press: () => void, ...children: Child[]): HTMLButtonElement {
  const element = el("button", className, ...children);
  element.addEventListener("click", (click) => {
    // Inside a summary, it would also fold the step.
    click.preventDefault();
    // The second click of a pair could land on the next question, which nobody has read.
    if (click.detail < 2) press();
  });
  return element;
}

/** Unlike a button, it wraps with the text around it. */
export function link(press: () => void, ...children: Child[]): HTMLElement {
  const element = el("a", "", ...children);
  element.role = "link";
  element.tabIndex = 0;
  element.addEventListener("click", (click) => {
    click.preventDefault();
    press();
  });
  element.addEventListener("keydown", ({ key }) => {
    if (key === "Enter") element.click();
  });
  return element;
}

export function titled<E extends HTMLElement>(title: string, element: E): E {
  element.title = title;
  return element;
}

export function iconButton(name: string, label: string, press: () => void): HTMLButtonElement {
  const element = titled(label, button("icon", press, icon(name)));
  element.ariaLabel = label;
  return element;
}

export function copyButton(label: string, text: string): HTMLButtonElement {
  const element = iconButton("copy", label, () => {
    send({ type: "copy", text });
    element.replaceChildren(icon("check"));
    setTimeout(() => element.replaceChildren(icon("copy")), 1500);
  });
  return element;
}

export function note(picture: string, className: string, ...words: Child[]): HTMLElement {
  return el("div", `note ${className}`, icon(picture), el("span", "", ...words));
}

/** A fold whose body is built only when it is first opened. */
export function fold(head: Child[], body: () => Child[], isOpen: boolean): HTMLDetailsElement {
  const details = el("details", "fold", el("summary", "head", ...head, icon("chevron-right")));
  const fill = (): void => details.append(el("div", "body", ...body()));
  details.open = isOpen;
  if (isOpen) fill();
  else details.addEventListener("toggle", fill, { once: true });
  return details;
}

/** A part of the page that is rebuilt only when its data change, so that focus and selection stay. */
export class Slot<Data> {
  readonly element: HTMLElement;
  private drawn: string | undefined = "unset";

  constructor(
    className: string,
    private readonly draw: (data: Data) => Child[],
  ) {
    this.element = el("div", `slot ${className}`);
  }

  show(data: Data | null | undefined): void {
    const drawn = JSON.stringify(data);
    if (drawn === this.drawn) return;
    this.drawn = drawn;
    this.element.replaceChildren(...present(data == null ? [] : this.draw(data)));
  }
}
