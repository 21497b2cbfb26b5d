// What a person does in the window. Each action waits for what it needs, and none depends on how long a thing takes.

import { join } from "node:path";
import { until } from "./project.js";

/**
 * Clicks what a mouse could reach. A mouse's own press and release are two steps, and the click is lost if
 * the layout shifts or a list is redrawn between them.
 */
export async function tap(locator) {
  await locator.click({ trial: true });
  await locator.dispatchEvent("click");
}

/** Its subclass provides `page` and `project`. */
export class Controls {
  get chat() {
    return this.page.frameLocator("iframe.webview").frameLocator("#active-frame");
  }

  get input() {
    return this.chat.getByRole("textbox", { name: "Prompt", exact: true });
  }

  get status() {
    return this.page.locator('[id="sidekeep.sidekeep.status"]');
  }

  get inbox() {
    return this.page.locator('[id="sidekeep.sidekeep.inbox"]');
  }

  /** The rows of the list that drops from the top of the window. */
  get choices() {
    return this.page.locator(".quick-input-list .monaco-list-row:visible");
  }

  /** Waits until an element of the chat holds this text. */
  sees(selector, hasText) {
    return this.chat.locator(selector, { hasText }).last().waitFor();
  }

  /** Waits until a turn has ended with this answer. A prompt before that would steer it. */
  answered(hasText) {
    return this.sees(".rows > .answer:has(~ .foot)", hasText);
  }

  /** Waits until the caret is in the chat's input. */
  inChat() {
    return this.chat.locator("textarea:focus").waitFor();
  }

  /** Waits until the chat's input holds this text. */
  holds(text) {
    return until(`the input holds "${text}"`, async () => (await this.input.inputValue()) === text);
  }

  inFile(name) {
    return this.page.locator(`.monaco-editor.focused[data-uri*="${name}"]`).waitFor();
  }

  press(name) {
    return tap(this.chat.getByRole("button", { name, exact: true }).last());
  }

  /** Presses the first action of this name that stands above a change in the editor. */
  async lens(hasText) {
    const action = this.page.locator(".codelens-decoration a:visible", { hasText }).first();
    await action.click();
  }

  /** The words that the editor shows as replaced, each in quotes. */
  struckOut() {
    return this.page
      .locator('.view-line [class*="ced-"]')
      .evaluateAll((all) => all.map((one) => getComputedStyle(one, "::before").content));
  }

  async say(text, key) {
    await this.input.fill(text);
    await this.send(key);
  }

  async send(key = "Enter") {
    await this.chat.locator(".send:enabled").waitFor();
    await this.input.press(key);
  }

  get #box() {
    return this.page.locator(".quick-input-box input");
  }

  #asks(question) {
    return this.#box.and(this.page.getByPlaceholder(question)).waitFor();
  }

  async #take(typed, hasText) {
    await this.#box.fill(typed);
    await this.choices.and(this.page.locator(".focused", { hasText })).waitFor();
    await this.#box.press("Enter");
  }

  async #quickOpen(typed, label) {
    await tap(this.page.locator(".command-center-center .command-center-quick-pick"));
    await this.#asks("Search files by name");
    await this.#take(typed, label);
  }

  command(title) {
    return this.#quickOpen(`>${title}`, title);
  }

  /** By its whole path: a bare name is looked up, once, in a list of files that may be older than the file. */
  async openFile(name) {
    await this.#quickOpen(join(this.project.folder, name), name);
    await this.inFile(`/${name}`);
  }

  async choose(question, label) {
    await this.#asks(question);
    await this.#take(label, label);
  }

  /** Answers a list of tick boxes, once these are ticked, after ticking one more. */
  async tick(question, ticked, more) {
    await this.#asks(question);
    const isTicked = (hasText) =>
      this.choices.filter({ hasText, has: this.page.locator('[aria-checked="true"]') }).waitFor();
    for (const label of ticked) await isTicked(label);
    if (more) {
      await tap(this.choices.filter({ hasText: more }).getByRole("checkbox"));
      await isTicked(more);
    }
    await this.#box.press("Enter");
  }

  /** Answers the input box that shows these words. */
  async enter(hasText, text) {
    await this.page.locator(".quick-input-message", { hasText }).waitFor();
    await this.#box.fill(text);
    await this.#box.press("Enter");
  }

  confirm(hasText, name) {
    return tap(
      this.page.locator(".monaco-dialog-box", { hasText }).getByRole("button", { name, exact: true }),
    );
  }

  /** Waits for a message, and presses one of its buttons or clears it. A toast would fade after some seconds. */
  async notified(hasText, name = /^Clear Notification/) {
    await this.command("Notifications: Show Notifications");
    const centre = this.page.locator(".notifications-center");
    const message = centre.locator(".notification-list-item", { hasText });
    await message.waitFor();
    const links = await message.locator(".notification-list-item-message a").count();
    await this.rowAction(message, name);
    await message.waitFor({ state: "hidden" });
    // With no message left, it has closed by itself.
    await centre.locator(".codicon-notifications-hide").dispatchEvent("click");
    return { links };
  }

  /** VS Code starts to watch the folder some time after the window opens, and misses what changes before. */
  async watching() {
    await this.project.write("watched.txt", "");
    await this.openFile("watched.txt");
    const line = this.page.locator(".view-line", { hasText: "Changed" });
    await until("VS Code watches the folder", async () => {
      await this.project.write("watched.txt", "Changed");
      return line.waitFor({ timeout: 2000 }).then(
        () => true,
        () => false,
      );
    });
  }

  async newSession() {
    await this.command("Sidekeep: New Session");
    await this.sees(".welcome", "Recent sessions");
    await this.inChat();
  }

  /** Unfolds a tree view, or folds it. */
  async view(name, unfolded = true) {
    const header = this.page.locator(".pane-header", { has: this.page.locator(`h3:text-is("${name}")`) });
    if ((await header.getAttribute("aria-expanded")) !== String(unfolded)) await tap(header.locator("h3"));
    return header.locator("..");
  }

  /** A row's buttons show only under the mouse, and the row may move from there at any time. */
  rowAction(row, name) {
    return row.getByRole("button", { name, includeHidden: true }).dispatchEvent("click");
  }
}
