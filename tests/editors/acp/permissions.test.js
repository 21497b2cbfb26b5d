import assert from "node:assert/strict";
import { call, gate } from "../vscode/harness/model.js";
import { execute, until } from "../vscode/harness/project.js";
import { FIX } from "../vscode/harness/script.js";
import { crash, scenario } from "./editor.js";

const ASK = '[permissions]\nedit = "ask"\nshell = "ask"';
const TOUCH = call("shell", { command: "touch ran" });
const DONE = "Done.";

/** An editor whose turn has come to a question about `action`. */
async function asked({ open, model, configure }, action = TOUCH) {
  await configure(ASK);
  const editor = await open();
  await editor.create();
  model.replies.push([action], ["Done."]);
  const turn = editor.prompt("Go");
  return { editor, turn, question: await editor.question() };
}

scenario("a change is shown before it is allowed", async (world) => {
  const { editor, turn, question } = await asked(world, FIX);
  assert.equal(question.toolCall.toolCallId, editor.calls[0].toolCallId);
  assert.deepEqual(
    question.options.map(({ kind }) => kind),
    ["allow_once", "allow_always", "allow_always", "reject_once"],
  );
  const [{ oldText, newText }] = question.toolCall.content;
  assert.equal(oldText.replace("+ 23", "+ 32"), newText);
  assert.match(await world.project.read("temperature.py"), /\+ 23/);
  question.choose("once");
  assert.deepEqual(await turn, { stopReason: "end_turn" });
  assert.match(await world.project.read("temperature.py"), /\+ 32/);
});

scenario("a command is shown whole, with nothing hidden, and can be denied", async (world) => {
  const command = "touch ran\necho \u202eevil";
  const { editor, turn, question } = await asked(world, call("shell", { command }));
  assert.equal(question.toolCall.content[0].content.text, "```\ntouch ran\necho \\u{202e}evil\n```");
  question.choose("deny");
  await turn;
  assert.equal(editor.calls[0].status, "failed");
  await assert.rejects(world.project.read("ran"));
});

scenario("always names its rule, and is not asked again", async (world) => {
  const { editor, turn, question } = await asked(world);
  assert.match(question.options[1].name, /^Always .*touch/);
  question.choose("always");
  await turn;
  world.model.replies.push([TOUCH], ["Again."]);
  await editor.say("Again");
  assert.equal(editor.calls[1].status, "completed");
});

scenario("a question that another client answers is withdrawn", async (world) => {
  const { editor, turn, question } = await asked(world);
  await world.project.sidekeep("approve");
  await until("the request is cancelled", () => question.signal.aborted);
  question.choose("deny");
  assert.deepEqual(await turn, { stopReason: "end_turn" });
  // The turn may have ended first, so only this shows that the late answer has been read.
  await editor.request("session/list", {});
  assert.deepEqual([editor.calls[0].status, editor.text()], ["completed", DONE]);
});

scenario("a question outlives its editor, and is asked after a load", async (world) => {
  const { editor, question } = await asked(world);
  question.dismiss();
  await editor.request("session/list", {});
  editor.process.stdin.end();
  await editor.exited;
  const later = await world.open();
  await later.load(editor.sessionId);
  (await later.question()).choose("once");
  await later.shows("Done.");
  const loaded = later.wire.findIndex(({ result }) => result?.modes);
  assert.ok(loaded < later.wire.findIndex(({ method }) => method === "session/request_permission"));
  assert.equal(await world.project.read("ran"), "");

  const last = await world.open();
  await last.load(editor.sessionId);
  await last.update("available_commands_update");
  assert.ok(!last.wire.some(({ method }) => method === "session/request_permission"));
});

scenario("cancel closes the question, and nothing runs", async (world) => {
  const { editor, turn, question } = await asked(world);
  await editor.cancel();
  question.dismiss();
  assert.deepEqual(await turn, { stopReason: "cancelled" });
  assert.deepEqual([editor.calls[0].status, editor.text()], ["failed", ""]);
  await assert.rejects(world.project.read("ran"));
});

scenario("an answer that is no option allows nothing, and a prompt asks again", async (world) => {
  const { editor, turn, question } = await asked(world);
  question.choose("perhaps");
  await editor.shows("still open");
  await assert.rejects(world.project.read("ran"));
  const second = editor.say("Well?");
  (await editor.question()).choose("once");
  await Promise.all([turn, second]);
  assert.equal(await world.project.read("ran"), "");
});

scenario("a question outlives the service", async (world) => {
  const { editor, turn, question } = await asked(world);
  await crash(world.project);
  question.choose("once");
  assert.deepEqual(await turn, { stopReason: "end_turn" });
  assert.deepEqual([editor.calls[0].status, editor.text()], ["completed", DONE]);
});

scenario("a question about a switched branch is a call of its own", async ({ open, model, project }) => {
  const git = (...args) => execute("git", args, { cwd: project.folder, env: project.environment });
  await git("init", "--initial-branch", "main");
  const [editor, switched] = [await open(), gate()];
  await editor.create();
  model.replies.push(["Fixing.", switched, FIX], ["Done."]);
  const turn = editor.prompt("Fix it");
  await editor.shows("Fixing.");
  await git("switch", "--create", "other");
  switched.open();
  const question = await editor.question();
  assert.match(question.toolCall.title, /from main to other/);
  question.choose("deny");
  assert.deepEqual(await turn, { stopReason: "cancelled" });
  const shown = editor.calls.find(({ toolCallId }) => toolCallId === question.toolCall.toolCallId);
  assert.equal(shown.status, "failed");
  assert.match(await project.read("temperature.py"), /\+ 23/);
});
