// VS Code itself: code-server with the packaged extension installed, in Chromium.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { chromium } from "playwright-core";
import { DEADLINE_MS, execute, REPOSITORY, until } from "./project.js";

const SETTINGS = {
  "workbench.startupEditor": "none",
  "workbench.secondarySideBar.defaultVisibility": "hidden",
  "workbench.tips.enabled": false,
  "workbench.editor.useModal": "off",
  "chat.disableAIFeatures": true,
  "files.autoSave": "off",
  "git.enabled": false,
  "editor.minimap.enabled": false,
  "security.workspace.trust.startupPrompt": "never",
  "window.autoDetectColorScheme": true,
};

export class Editor {
  /** Every address outside the editor's own server that a page asked for. None is let through. */
  strayRequests = [];

  static async start(project, { trusted = true, viewport = { width: 1280, height: 900 } } = {}) {
    const editor = Object.assign(new Editor(), { project, trusted });
    await mkdir(join(project.scratch, "data/User"), { recursive: true });
    await writeFile(join(project.scratch, "data/User/settings.json"), JSON.stringify(SETTINGS));
    const vsix = join(REPOSITORY, "editors/vscode/sidekeep.vsix");
    await execute("code-server", [...editor.#flags, "--install-extension", vsix], {
      env: editor.#environment,
    });
    const executablePath = (await execute("sh", ["-c", "command -v chromium"])).stdout.trim();
    editor.browser = await chromium.launch({ executablePath });
    editor.context = await editor.browser.newContext({
      viewport,
      permissions: ["clipboard-read", "clipboard-write"],
    });
    editor.context.setDefaultTimeout(DEADLINE_MS);
    // A webview's own files have a made-up host, which VS Code's service worker answers.
    const isOwn = ({ hostname }) =>
      hostname === "127.0.0.1" || hostname.endsWith(".vscode-resource.vscode-cdn.net");
    await editor.context.route(
      (url) => !isOwn(url),
      (route) => {
        editor.strayRequests.push(route.request().url());
        return route.abort();
      },
    );
    return editor;
  }

  get #flags() {
    const { scratch } = this.project;
    const folders = [
      "--user-data-dir",
      join(scratch, "data"),
      "--extensions-dir",
      join(scratch, "extensions"),
    ];
    return [...folders, "--disable-telemetry", "--disable-update-check"];
  }

  get #environment() {
    return { ...this.project.environment, EXTENSIONS_GALLERY: "{}" };
  }

  /** The port stays the same, since the browser keeps the window's state under it. */
  async open() {
    const flags = ["--bind-addr", `127.0.0.1:${this.port ?? 0}`, "--auth", "none", "--disable-proxy"];
    if (this.trusted) flags.push("--disable-workspace-trust");
    const options = { env: this.#environment, detached: true, stdio: ["ignore", "pipe", "ignore"] };
    this.server = spawn("code-server", [...this.#flags, ...flags], options);
    let log = "";
    this.server.stdout.on("data", (chunk) => (log += chunk));
    this.port = await until(
      "code-server listens",
      () => /listening on http:\/\/127\.0\.0\.1:(\d+)/.exec(log)?.[1],
    );
    this.page = await this.context.newPage();
    await this.page.goto(`http://127.0.0.1:${this.port}/?folder=${this.project.folder}`);
    await this.status.waitFor();
    await this.status.click();
    await this.input.waitFor();
  }

  /** Ends the window, its server, the extension host and the front, with no chance to tidy up. */
  async quit() {
    const { server } = this;
    this.server = undefined;
    if (!server) return;
    const exited = once(server, "exit");
    process.kill(-server.pid, "SIGKILL");
    await Promise.all([exited, this.page?.close()]);
  }

  async stop() {
    await this.quit();
    await this.browser.close();
  }

  get chat() {
    return this.page.frameLocator("iframe.webview").frameLocator("#active-frame");
  }

  get input() {
    return this.chat.getByRole("textbox", { name: "Prompt", exact: true });
  }

  get status() {
    return this.page.locator('[id="sidekeep.sidekeep.status"]');
  }

  /** Waits until an element of the chat holds this text. */
  sees(selector, hasText) {
    return this.chat.locator(selector, { hasText }).last().waitFor();
  }

  press(name) {
    return this.chat.getByRole("button", { name, exact: true }).last().click();
  }

  async say(text, key = "Enter") {
    await this.input.fill(text);
    await this.chat.locator(".send:enabled").waitFor();
    await this.input.press(key);
  }

  async idle() {
    await this.status.filter({ hasText: "idle" }).waitFor();
  }

  async #quickOpen(text, label) {
    await this.page.locator(".command-center-center").click();
    await this.page.locator(".quick-input-box input").fill(text);
    await this.choose(label);
  }

  command(title) {
    return this.#quickOpen(`>${title}`, title);
  }

  async openFile(name) {
    await this.#quickOpen(name, name);
    await this.page.locator(`.monaco-editor.focused[data-uri$="/${name}"]`).waitFor();
  }

  choose(hasText) {
    return this.page.locator(".quick-input-list .monaco-list-row", { hasText }).first().click();
  }

  /** Answers the input box that shows these words. With no text, it keeps what is there. */
  async enter(hasText, text) {
    const box = this.page.locator(".quick-input-widget", { hasText }).locator(".quick-input-box input");
    if (text !== undefined) await box.fill(text);
    await box.press("Enter");
  }

  async newSession() {
    await this.command("Sidekeep: New Session");
    await this.sees(".welcome", "Recent sessions");
  }

  /** Unfolds a tree view, or folds it. */
  async view(name, unfolded = true) {
    const header = this.page.locator(".pane-header", { has: this.page.locator(`h3:text-is("${name}")`) });
    if ((await header.getAttribute("aria-expanded")) !== String(unfolded)) await header.locator("h3").click();
    return header.locator("..");
  }

  async rowAction(row, name) {
    await row.hover();
    await row.getByRole("button", { name }).click();
  }
}
