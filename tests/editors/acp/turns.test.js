import assert from "node:assert/strict";
import { mkdir, symlink } from "node:fs/promises";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { call, gate, thought } from "../vscode/harness/model.js";
import { REPOSITORY, until } from "../vscode/harness/project.js";
import { delegate, finish } from "../vscode/harness/script.js";
import { scenario } from "./editor.js";

const PIXEL =
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";
const ALLOW = '[permissions]\nedit = "allow"\nshell = "allow"';

scenario("a client of any version is offered version 1, and what it can use", async ({ open }) => {
  const editor = await open();
  const { protocolVersion, agentCapabilities, agentInfo } = await editor.request("initialize", {
    protocolVersion: 7,
  });
  assert.deepEqual([protocolVersion, agentInfo.name, agentCapabilities.loadSession], [1, "sidekeep", true]);
  assert.deepEqual(agentCapabilities.sessionCapabilities, { list: {} });
  assert.deepEqual(agentCapabilities.promptCapabilities, {
    image: true,
    audio: false,
    embeddedContext: true,
  });
});

scenario("thoughts and text stream once, and the prompt names the session", async ({ open, model }) => {
  const [editor, rest] = [await open(), gate()];
  await editor.create();
  model.replies.push([thought("Be brief."), "Voilà, ", rest, "done."]);
  const turn = editor.say("Greet me");
  await editor.shows("Voilà, ");
  rest.open();
  await turn;
  assert.equal(editor.text(), "Voilà, done.");
  assert.equal(editor.text("agent_thought_chunk"), "Be brief.");
  assert.equal(editor.text("user_message_chunk"), "");
  assert.equal((await editor.update("session_info_update")).title, "Greet me");
});

scenario("calls have kinds, places, diffs and output", async ({ open, model, project, configure }) => {
  await configure(ALLOW);
  await project.write("list.txt", "1\n2\n3\n4\n5\n6\n7\n8\n9\nlast");
  const cwd = join(project.scratch, "by a línk");
  await symlink(project.folder, cwd);
  const editor = await open();
  await editor.create({ cwd });
  model.replies.push(
    [call("read", { path: "list.txt", offset: 2 }), call("grep", { pattern: "last" })],
    [
      call("edit", { path: "list.txt", old: "last", new: "10" }),
      call("write", { path: "n", content: "a\n" }),
    ],
    [call("shell", { command: "echo '```'\nexit 3" })],
    ["Done."],
  );
  await editor.say("Work");
  const [read, , edit, write, shell] = editor.calls;
  assert.deepEqual(
    editor.calls.map(({ title, kind, status }) => [title, kind, status]),
    [
      ["Read list.txt", "read", "completed"],
      ["Search last", "search", "completed"],
      ["Edit list.txt", "edit", "completed"],
      ["Write n", "edit", "completed"],
      ["Run echo '```'…", "execute", "failed"],
    ],
  );
  const path = join(cwd, "list.txt");
  assert.deepEqual([read.locations, edit.locations], [[{ path, line: 2 }], [{ path, line: 10 }]]);
  assert.deepEqual(edit.content, [{ type: "diff", path, oldText: "7\n8\n9\nlast", newText: "7\n8\n9\n10" }]);
  assert.deepEqual(write.content, [{ type: "diff", path: join(cwd, "n"), newText: "a\n" }]);
  assert.equal(shell.content[0].content.text, "````\n```\n````");
});

scenario(
  "links, resources and images become attachments, and come back",
  async ({ open, model, project }) => {
    const uri = (name) => pathToFileURL(join(project.folder, name)).href;
    const editor = await open();
    const { sessionId } = await editor.create();
    model.replies.push(["Seen."]);
    const image = { type: "image", mimeType: "image/png", data: PIXEL };
    const quote = { type: "resource", resource: { uri: `${uri("é b.py")}#L3:4`, text: "unsaved()" } };
    const link = { type: "resource_link", name: "a", uri: uri("a.py") };
    const page = { type: "resource_link", name: "page", uri: "https://example.com/x" };
    await editor.say("Compare ", link, " with", quote, ", as in", page, image);

    const { events } = await project.ask("events", { sessionId, types: ["UserInput"] });
    assert.equal(events[0].payload.content, "Compare @a.py with @é b.py, as in @https://example.com/x");
    assert.deepEqual(events[0].payload.attachments, [
      { kind: "file_quote", path: "a.py" },
      { kind: "file_quote", path: "é b.py", lines: { start: 3, end: 4 }, quote: "unsaved()" },
      { kind: "browser_annotation", url: page.uri },
      { kind: "image", data: PIXEL },
    ]);
    assert.ok(model.heard.includes("unsaved()") && model.heard.includes(PIXEL));

    const later = await open();
    await later.load(sessionId);
    const [, ...blocks] = later.updates("user_message_chunk").map(({ content }) => content);
    assert.deepEqual(
      [blocks[0].uri, blocks[1], blocks[2].uri, blocks[3]],
      [link.uri, quote, page.uri, image],
    );
  },
);

scenario("to-dos are the plan, and modes change from either side", async ({ open, model, project }) => {
  const editor = await open();
  const { sessionId, modes } = await editor.create();
  assert.deepEqual(
    [modes.currentModeId, modes.availableModes.map(({ id }) => id)],
    ["normal", ["normal", "plan"]],
  );
  await editor.request("session/set_mode", { sessionId, modeId: "plan" });
  const items = [
    { text: "Look", status: "done" },
    { text: "Think", status: "doing" },
  ];
  model.replies.push([call("todo", { items })], ["A plan."]);
  await editor.say("Plan");
  assert.ok(!model.requests[0].tools.some((tool) => tool.function.name === "edit"));
  const entries = [
    { content: "Look", priority: "medium", status: "completed" },
    { content: "Think", priority: "medium", status: "in_progress" },
  ];
  assert.deepEqual([(await editor.update("plan")).entries, editor.calls], [entries, []]);

  const later = await open();
  assert.equal((await later.load(sessionId)).modes.currentModeId, "plan");
  assert.deepEqual((await later.update("plan")).entries, entries);
  await project.ask("setMode", { sessionId, mode: "normal" });
  assert.equal((await later.update("current_mode_update")).currentModeId, "normal");
});

scenario("slash commands are offered, and run", async ({ open, model, project }) => {
  await project.write("../home/commands/review.md", "Review $ARGUMENTS for bugs.");
  const editor = await open();
  await editor.create();
  const { availableCommands } = await editor.update("available_commands_update");
  const builtIn = (await project.ask("commands", { front: "acp" })).builtIn
    .map(({ name }) => name)
    .filter((name) => name !== "review");
  assert.deepEqual(
    availableCommands.map(({ name }) => name),
    ["review", ...builtIn],
  );
  await assert.rejects(editor.prompt("/review a.py"), { code: -32603, message: /the script has ended/ });
  assert.match(model.heard, /Review a\.py for bugs/);
  model.replies.push(["Fine."], ["A summary."]);
  await editor.say("/resume");
  await editor.say("/compact");
  assert.match(editor.text(), /^Fine\.\s+> Compacted /);
  assert.doesNotMatch(model.heard, /\/resume|\/compact/);

  await project.write("../home/commands/compact.md", "Tighten the prose.");
  model.replies = [["Tight."]];
  await editor.say("/compact");
  assert.match(model.heard, /Tighten the prose/);
  assert.deepEqual(
    (await editor.update("available_commands_update")).availableCommands.map(({ name }) => name),
    ["compact", "review", ...builtIn.filter((name) => name !== "compact")],
  );
});

scenario("every command that is offered is carried out", async ({ open, model, project }) => {
  model.replies = Array.from({ length: 5 }, () => ["Fine."]);
  const editor = await open();
  await editor.create();
  const { availableCommands } = await editor.update("available_commands_update");
  // This changes nothing, so no event will ever show it.
  await editor.say("/interrupt");
  await editor.say("Go");
  await project.ask("attach", { sessionId: (await project.ask("sessions")).sessions[0].sessionId });
  for (const { name } of availableCommands) {
    await editor
      .prompt(`/${name}`)
      .catch(({ message }) => assert.doesNotMatch(message, /not offered|no command \//));
  }
  assert.match(editor.text(), /```text\nPrompts\n/);
  await assert.rejects(editor.prompt("/fork"), { message: /the editor decides which session is on show/ });
});

scenario("a turn is reviewed and undone with commands", async ({ open, model, project }) => {
  model.replies = [[call("write", { path: "a.md", content: "```\n<b>\n" })], ["Written."]];
  const editor = await open();
  await editor.create();
  await editor.say("Write it");
  await editor.say("/diff");
  assert.match(editor.text(), /````diff\n[^]*\+```\n\+<b>\n````\n/);
  await editor.say("/revert");
  assert.match(editor.text(), /\/revert Write it · Before: Write it/);
  await editor.say("/undo");
  assert.match(editor.text(), /Reverted the conversation and 1 file/);
  await assert.rejects(project.read("a.md"));
});

scenario("cancel ends the turn, and the next prompt works", async ({ open, model }) => {
  const editor = await open();
  await editor.create();
  await editor.cancel();
  model.replies.push(["Half", gate()], ["Whole."]);
  const turn = editor.prompt("Go");
  await editor.shows("Half");
  await editor.cancel();
  assert.deepEqual(await turn, { stopReason: "cancelled" });
  await editor.say("Again");
  assert.equal(editor.text(), "HalfWhole.");
});

scenario("a second prompt steers the turn, and both are answered", async ({ open, model }) => {
  const [editor, rest] = [await open(), gate()];
  const { sessionId } = await editor.create();
  model.replies.push(["One.", rest], ["Two."]);
  const first = editor.say("Go");
  await editor.shows("One.");
  const second = editor.say("And more");
  await editor.request("session/set_mode", { sessionId, modeId: "normal" });
  rest.open();
  await Promise.all([first, second]);
  assert.match(model.heard, /And more/);
});

scenario("the limit on steps is a stop reason", async ({ open, model, configure }) => {
  await configure("[turn]\nmax_steps = 1");
  const editor = await open();
  await editor.create();
  model.replies.push([call("glob", { pattern: "*" })]);
  assert.deepEqual(await editor.prompt("Go"), { stopReason: "max_turn_requests" });
});

scenario("a subsession is a call that ends with its report", async ({ open, model }) => {
  const [editor, reported] = [await open(), gate()];
  await editor.create();
  model.replies.push([delegate("Check the tests", "tests/**")], ["Waiting."], ["All done."]);
  model.childReplies.push([reported, finish("They pass.")]);
  const turn = editor.say("Delegate");
  await editor.shows("Waiting.");
  const child = () => editor.calls.find(({ title }) => /^Spawn .*Check the tests$/.test(title));
  assert.equal(child().status, "in_progress");
  reported.open();
  await turn;
  assert.equal(child().status, "completed");
  assert.match(child().content[0].content.text, /They pass\./);
});

scenario("each cwd has its own workspace and list", async ({ open, model, project }) => {
  const other = join(project.scratch, "other");
  await mkdir(other);
  const editor = await open();
  const list = async (params) => (await editor.request("session/list", params)).sessions;
  assert.deepEqual(await list({ cwd: other }), []);
  const ids = [];
  for (const cwd of [other, project.folder]) {
    ids.push((await editor.create({ cwd })).sessionId);
    model.replies.push([call("glob", { pattern: "*.py" })], ["Looked."]);
    await editor.say(`Session ${ids.length}`);
    assert.equal(model.heard.includes("temperature.py"), cwd === project.folder);
  }
  await project.sidekeep("server", "stop", "--workspace", other);
  const rows = (sessions) => sessions.map(({ sessionId, cwd, title }) => [sessionId, cwd, title]);
  const [first, second] = [
    [ids[0], other, "Session 1"],
    [ids[1], project.folder, "Session 2"],
  ];
  assert.deepEqual(rows(await list({ cwd: other })), [first]);
  assert.deepEqual(rows(await list({})), [second, first]);
  assert.deepEqual(await list({ cwd: join(other, "missing") }), []);
  assert.match((await list({}))[0].updatedAt, /^\d{4}-\d\d-\d\dT[\d:.]+Z$/);
});

scenario("a long list comes in pages, and open sessions have a limit", async ({ open }) => {
  const [editor, ids] = [await open(), []];
  while (ids.length < 128) ids.push((await editor.create()).sessionId);
  await assert.rejects(editor.create(), { data: { code: "LIMIT_EXCEEDED", limit: 128 } });
  const first = await editor.request("session/list", {});
  const second = await editor.request("session/list", { cursor: first.nextCursor });
  assert.deepEqual([first.sessions.length, second.nextCursor], [100, undefined]);
  const listed = [...first.sessions, ...second.sessions].map(({ sessionId }) => sessionId);
  assert.deepEqual(listed.sort(), ids.sort());
});

scenario("the editor's MCP servers are used, also after a restart", async ({ open, model, project }) => {
  const editor = await open({ session: { notices: {} } });
  const args = [join(REPOSITORY, "tests/mcp/faulty.py"), join(project.scratch, "mcp.log")];
  const local = { name: "my/tools", command: "/usr/bin/python3", args, env: [] };
  const remote = { type: "http", name: "far", url: `${project.address}/mcp`, headers: [] };
  await editor.create({ mcpServers: [local, remote] });
  assert.match((await editor.update("notice")).title, /far is left out/);
  for (const word of ["before", "after"]) {
    model.replies.push([call("mcp__my_tools__echo", { word })], ["Echoed."]);
    const turn = editor.say("Echo");
    const question = await editor.question();
    assert.match(JSON.stringify(question.toolCall), new RegExp(word));
    question.choose("once");
    await turn;
    assert.equal(editor.calls.at(-1).status, "completed");
    assert.match(editor.calls.at(-1).content[0].content.text, new RegExp(word));
    await project.sidekeep("server", "stop");
  }
});

scenario("bad input gets errors, and the connection goes on", async ({ open, model, project }) => {
  const editor = await open();
  const { sessionId } = await editor.create();
  const lines = ["{oops", "[]", "", "x".repeat(17 << 20), '{"id":99,"result":1}', '{"method":"what"}'];
  editor.process.stdin.write(lines.map((line) => `${line}\r\n`).join(""));
  const unnamed = () => editor.wire.filter(({ id }) => id === null).map(({ error }) => error);
  await until("three lines are refused", () => unnamed().length === 3);
  assert.deepEqual(
    unnamed().map(({ code, data }) => `${code} ${data.code}`),
    ["-32700 PARSE_ERROR", "-32600 INVALID_REQUEST", "-32600 FRAME_TOO_LARGE"],
  );
  const [cwd, mcpServers] = [project.folder, []];
  const audio = { type: "audio", data: "", mimeType: "audio/wav" };
  for (const [method, params, code, message] of [
    ["session/dance", {}, -32601, /session\/dance/],
    ["session/new", { mcpServers }, -32602, /cwd/],
    ["session/new", { cwd: "here", mcpServers }, -32602, /absolute/],
    ["session/new", { cwd: join(cwd, "missing"), mcpServers }, -32602, /missing/],
    ["session/load", { sessionId: "nope", cwd, mcpServers }, -32002, /nope/],
    ["session/list", { cursor: "?" }, -32602, /cursor/],
    ["session/set_mode", { sessionId, modeId: "wild" }, -32602, /"plan"/],
    ["session/prompt", { sessionId: "nope", prompt: [] }, -32002, /not open/],
    ["session/prompt", { sessionId, prompt: [] }, -32602, /empty/],
    ["session/prompt", { sessionId, prompt: [audio] }, -32602, /nothing else/],
  ]) {
    await assert.rejects(editor.request(method, params), { code, message });
  }
  await assert.rejects(project.sidekeep("acp", "--workspace", cwd), { code: 2 });
  model.replies.push(["Still here."]);
  await editor.say("Hello");
});

scenario("with no model, a new session says how to get one", async ({ open, project }) => {
  await project.write("../home/config.toml", "");
  await assert.rejects((await open()).create(), { code: -32603, data: { code: "NO_MODEL" } });
});
