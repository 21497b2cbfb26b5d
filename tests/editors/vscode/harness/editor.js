// VS Code itself: code-server with the packaged extension installed, in Chromium.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { chromium } from "playwright-core";
import { Controls, tap } from "./controls.js";
import { DEADLINE_MS, execute, REPOSITORY, until } from "./project.js";

const VSIX = join(REPOSITORY, "editors/vscode/sidekeep.vsix");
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
  // Nothing may move, pop up or close by itself between finding a control and using it.
  "workbench.reduceMotion": "on",
  "workbench.hover.delay": 3_600_000,
  "workbench.quickOpen.closeOnFocusLost": false,
  "remote.autoForwardPorts": false,
  "extensions.ignoreRecommendations": true,
};

export class Editor extends Controls {
  /** Every address outside the editor's own server that a page asked for. None is let through. */
  strayRequests = [];
  pageErrors = [];
  serverLog = "";

  /** A command that runs code-server, such as one that changes what it sees of the machine. */
  launcher = [];

  static async start(project, { trusted = true, viewport = { width: 1280, height: 900 }, vsix = VSIX } = {}) {
    const editor = Object.assign(new Editor(), { project, trusted });
    await mkdir(join(project.scratch, "data/User"), { recursive: true });
    await writeFile(join(project.scratch, "data/User/settings.json"), JSON.stringify(SETTINGS));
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
    editor.context.on("weberror", (thrown) => editor.pageErrors.push(thrown.error().message));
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
    // conda's Node looks for OpenSSL's settings where it was installed, which another user may not reach.
    return { ...this.project.environment, EXTENSIONS_GALLERY: "{}", OPENSSL_CONF: "/dev/null" };
  }

  /** The port stays the same, since the browser keeps the window's state under it. */
  async open() {
    const flags = ["--bind-addr", `127.0.0.1:${this.port ?? 0}`, "--auth", "none", "--disable-proxy"];
    if (this.trusted) flags.push("--disable-workspace-trust");
    const options = { env: this.#environment, detached: true, stdio: ["ignore", "pipe", "pipe"] };
    const [program, ...rest] = [...this.launcher, "code-server", ...this.#flags, ...flags];
    this.server = spawn(program, rest, options);
    this.serverLog = "";
    for (const stream of [this.server.stdout, this.server.stderr]) {
      stream.on("data", (chunk) => (this.serverLog += chunk));
    }
    this.port = await until(
      "code-server listens",
      () => /listening on http:\/\/127\.0\.0\.1:(\d+)\//.exec(this.serverLog)?.[1],
    );
    this.page = await this.context.newPage();
    await this.visit({ folder: this.project.folder });
  }

  /** Loads a `folder` or a `workspace` in the window, and goes to the chat. */
  async visit(place) {
    await this.page.goto(`http://127.0.0.1:${this.port}/?${new URLSearchParams(place)}`);
    await tap(this.status.getByRole("button"));
    await this.inChat();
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
}
