// An editor made of the protocol's own SDK, which runs the real `sidekeep acp`.

import * as acp from "@agentclientprotocol/sdk";
import Ajv from "ajv/dist/2020.js";
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createRequire } from "node:module";
import { createInterface } from "node:readline";
import { Readable, Writable } from "node:stream";
import { text } from "node:stream/consumers";
import { test } from "node:test";
import { BINARY, DEADLINE_MS, Project, until } from "../vscode/harness/project.js";

// The SDK forgives much that it reads, so what is written is also held against the published schema.
const { $defs } = createRequire(import.meta.url)("@agentclientprotocol/sdk/schema/v1/schema.json");
const schema = new Ajv({ strict: false, validateFormats: false }).addSchema({ $defs }, "acp");
const SHAPES = {
  "session/update": "SessionNotification",
  "session/request_permission": "RequestPermissionRequest",
  "elicitation/create": "CreateElicitationRequest",
  "$/cancel_request": "CancelRequestNotification",
};

/** A test with a project of its own. `open` starts an editor on it. */
export function scenario(name, body) {
  test(name, { timeout: 2 * DEADLINE_MS }, async (context) => {
    const project = await Project.create();
    const editors = [];
    context.after(async () => {
      await Promise.all(editors.map((editor) => editor.kill()));
      await project.remove();
    });
    await project.configure("recap = false\nsuggestion = false");
    const open = async (clientCapabilities = {}) => {
      const editor = new Editor(project);
      editors.push(editor);
      editor.greeting = await editor.request("initialize", { protocolVersion: 1, clientCapabilities });
      return editor;
    };
    const configure = (more) => project.configure(`recap = false\nsuggestion = false\n${more}`);
    await body({ project, model: project.model, open, configure });
    for (const editor of editors) {
      await editor.kill();
      assert.equal(await editor.errors, "");
      for (const { method, params } of editor.wire.filter(({ method }) => method)) {
        assert.ok(schema.validate(`acp#/$defs/${SHAPES[method]}`, params), schema.errorsText());
      }
    }
  });
}

export async function crash(project) {
  const { pid } = JSON.parse((await project.sidekeep("server", "status", "--json")).stdout);
  process.kill(pid, "SIGKILL");
}

export class Editor {
  /** Every message from the agent, as it was written. */
  wire = [];
  /** What the SDK has passed on. */
  notifications = [];
  #questions = [];

  constructor(project) {
    this.cwd = project.folder;
    this.process = spawn(BINARY, ["acp"], { cwd: project.scratch, env: project.environment });
    this.exited = once(this.process, "close");
    this.errors = text(this.process.stderr);
    const { stdin, stdout } = this.process;
    const stream = acp.ndJsonStream(Writable.toWeb(stdin), Readable.toWeb(stdout));
    createInterface(stdout).on("line", (line) => line.endsWith("}") && this.wire.push(JSON.parse(line)));
    this.agent = acp
      .client({ name: "test" })
      .onNotification("session/update", ({ params }) => void this.notifications.push(params))
      .onRequest("session/request_permission", ({ params, signal }) => this.#hold(params, signal))
      .onRequest("elicitation/create", ({ params, signal }) => this.#hold(params, signal))
      .connect(stream).agent;
  }

  #hold(params, signal) {
    const { promise, resolve, reject } = Promise.withResolvers();
    const choose = (optionId) => resolve({ outcome: { outcome: "selected", optionId } });
    const dismiss = () => resolve({ outcome: { outcome: "cancelled" } });
    const fill = (content) => resolve({ action: "accept", content });
    this.#questions.push({ ...params, signal, choose, dismiss, fill, reject });
    return promise;
  }

  request(method, params) {
    const answer = this.agent.request(method, params);
    // Some are left unanswered on purpose.
    answer.catch(() => {});
    return answer;
  }

  async create(more = {}) {
    const created = await this.request("session/new", { cwd: this.cwd, mcpServers: [], ...more });
    this.sessionId = created.sessionId;
    return created;
  }

  load(sessionId, more = {}) {
    this.sessionId = sessionId;
    return this.request("session/load", { sessionId, cwd: this.cwd, mcpServers: [], ...more });
  }

  prompt(...blocks) {
    const prompt = blocks.map((block) => (typeof block === "string" ? { type: "text", text: block } : block));
    return this.request("session/prompt", { sessionId: this.sessionId, prompt });
  }

  /** A whole turn. */
  async say(...blocks) {
    assert.deepEqual(await this.prompt(...blocks), { stopReason: "end_turn" });
  }

  cancel() {
    return this.agent.notify("session/cancel", { sessionId: this.sessionId });
  }

  question() {
    return until("a question is asked", () => this.#questions.shift());
  }

  updates(kind, sessionId = this.sessionId) {
    const own = this.notifications.filter((notification) => notification.sessionId === sessionId);
    return own.map(({ update }) => update).filter(({ sessionUpdate }) => !kind || sessionUpdate === kind);
  }

  update(kind) {
    return until(`an update is a ${kind}`, () => this.updates(kind).at(-1));
  }

  text(kind = "agent_message_chunk", sessionId = this.sessionId) {
    return this.updates(kind, sessionId)
      .map(({ content }) => content.text ?? "")
      .join("");
  }

  shows(words) {
    return until(`the agent says ${words}`, () => this.text().includes(words));
  }

  /** Each call with its updates applied. */
  get calls() {
    const changes = this.updates("tool_call_update");
    const of = (call) => changes.filter(({ toolCallId }) => toolCallId === call.toolCallId);
    return this.updates("tool_call").map((call) => Object.assign({}, call, ...of(call)));
  }

  kill() {
    // An answer may still be on its way, and would then meet a closed pipe.
    this.process.stdin.on("error", () => undefined);
    this.process.kill("SIGKILL");
    return this.exited;
  }
}
