// A scratch project with a home of its own, a scripted model, and the real `sidekeep`.

import { execFile } from "node:child_process";
import { cp, mkdir, mkdtemp, readFile, rename, rm, symlink, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { setTimeout as pause } from "node:timers/promises";
import { promisify } from "node:util";
import { Model } from "./model.js";

export const REPOSITORY = join(import.meta.dirname, "../../../..");
export const DEADLINE_MS = Number(process.env.PATIENCE ?? 90_000);
export const BINARY = process.env.SIDEKEEP_BINARY ?? join(REPOSITORY, "target/debug/sidekeep");

export const execute = promisify(execFile);

export async function until(what, condition) {
  const end = Date.now() + DEADLINE_MS;
  for (;;) {
    const value = await condition();
    if (value) return value;
    if (Date.now() > end) throw new Error(`timed out waiting until ${what}`);
    await pause(50);
  }
}

export class Project {
  model = new Model();
  neighbours = [];

  static async create() {
    const project = new Project();
    const scratch = (project.scratch = await mkdtemp(join(tmpdir(), "sidekeep-vscode-")));
    project.folder = join(scratch, "temperature");
    project.environment = {
      HOME: scratch,
      SIDEKEEP_HOME: join(scratch, "home"),
      PATH: `${dirname(process.execPath)}:/usr/local/bin:/usr/bin:/bin`,
    };
    await Promise.all(["home", "bin"].map((name) => mkdir(join(scratch, name))));
    // VS Code gives its extensions the PATH of a login shell.
    await writeFile(join(scratch, ".profile"), 'PATH="$HOME/bin:$PATH"\n');
    await cp(join(REPOSITORY, "examples/temperature"), project.folder, { recursive: true });
    project.address = await project.model.listen();
    return project;
  }

  install() {
    return symlink(BINARY, join(this.scratch, "bin/sidekeep"));
  }

  async configure(more = "") {
    const config = `
      model = "local/coder"
      small_model = "local/small"
      [providers.local]
      api = "openai-chat"
      base_url = "${this.address}"
      [providers.local.models.coder]
      context_window = 1000000
      price = { input = 3, output = 15 }
      [sandbox]
      enabled = false
      [assist]
      idle = "200ms"
      ${more}`;
    // The service may read it at any moment.
    await writeFile(join(this.scratch, "config.toml"), config);
    await rename(join(this.scratch, "config.toml"), join(this.scratch, "home/config.toml"));
  }

  read(name) {
    return readFile(join(this.folder, name), "utf8");
  }

  async write(name, text) {
    await mkdir(dirname(join(this.folder, name)), { recursive: true });
    await writeFile(join(this.folder, name), text);
  }

  /** Makes a second folder, and returns a VS Code workspace that holds both. */
  async addNeighbour(name) {
    const [neighbour, workspace] = [name, "both.code-workspace"].map((one) => join(this.scratch, one));
    await mkdir(neighbour);
    this.neighbours.push(neighbour);
    await writeFile(workspace, JSON.stringify({ folders: [{ path: this.folder }, { path: neighbour }] }));
    return workspace;
  }

  sidekeep(...args) {
    return execute(BINARY, args, {
      cwd: this.folder,
      env: this.environment,
      maxBuffer: 1 << 26,
      timeout: DEADLINE_MS,
    });
  }

  /** One request, as a second client. */
  async ask(method, params = {}) {
    const running = this.sidekeep("rpc");
    running.child.stdin.end(
      `${JSON.stringify({ jsonrpc: "2.0", id: 1, method: `sidekeep/${method}`, params })}\n`,
    );
    const lines = (await running).stdout.trim().split("\n");
    const { result, error } = lines.map((line) => JSON.parse(line)).find(({ id }) => id === 1);
    if (error) throw new Error(error.message);
    return result;
  }

  async latest() {
    return (await this.ask("sessions")).sessions[0];
  }

  async remove() {
    for (const folder of [this.folder, ...this.neighbours]) {
      await this.sidekeep("server", "stop", "--workspace", folder);
    }
    this.model.close();
    await rm(this.scratch, { recursive: true, maxRetries: 5 });
  }
}
