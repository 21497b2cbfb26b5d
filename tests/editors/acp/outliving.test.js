import assert from "node:assert/strict";
import { call, gate } from "../vscode/harness/model.js";
import { until } from "../vscode/harness/project.js";
import { crash, scenario } from "./editor.js";

const READ = call("read", { path: "temperature.py" });

for (const [how, leave] of Object.entries({
  "the end of input": async (editor) => {
    editor.process.stdin.end();
    assert.deepEqual(await editor.exited, [0, null]);
  },
  SIGTERM: (editor) => editor.process.kill("SIGTERM") && editor.exited,
  SIGKILL: (editor) => editor.kill(),
})) {
  scenario(`a turn outlives ${how}, and a load follows it`, async ({ open, model, project }) => {
    const [editor, rest] = [await open(), gate()];
    const { sessionId } = await editor.create();
    model.replies.push(["Looking.", READ], ["First half, ", rest, "second half."]);
    editor.prompt("Look");
    await editor.shows("First half, ");
    await leave(editor);

    const later = await open();
    await later.load(sessionId);
    const history = later.wire.slice(
      1,
      later.wire.findIndex(({ result }) => result?.modes),
    );
    assert.deepEqual(
      history.map(({ params: { update } }) => update.content?.text ?? update.sessionUpdate),
      ["Look", "Looking.", "tool_call", "First half, "],
    );
    assert.equal(later.calls[0].status, "completed");
    rest.open();
    assert.equal((await project.ask("wait", { sessionId })).outcome, "succeeded");
    model.replies.push(["Bye."]);
    await later.say("Thanks");
    assert.equal(later.text(), "Looking.First half, second half.Bye.");
  });
}

scenario("a turn that was loaded can be cancelled", async ({ open, model, project }) => {
  model.replies.push(["Half", gate()]);
  const sessionId = (await project.sidekeep("run", "--detach", "Go")).stdout.trim();
  const editor = await open();
  await editor.load(sessionId);
  await editor.shows("Half");
  await editor.cancel();
  assert.equal((await project.ask("wait", { sessionId })).outcome, "interrupted");
});

scenario("another client's turns and failures are shown", async ({ open, model, project }) => {
  const editor = await open();
  const { sessionId } = await editor.create();
  model.replies.push(["Hello."]);
  await project.sidekeep("run", "--session", sessionId, "From a terminal. ");
  await assert.rejects(project.sidekeep("run", "--session", sessionId, "More"));
  await editor.shows("the script has ended");
  assert.match(editor.text("user_message_chunk"), /^From a terminal\. ?More$/);
  assert.match(editor.text(), /^Hello\.> Failed after /);
});

scenario("a second load replays again, and news comes once", async ({ open, model }) => {
  const editor = await open();
  const { sessionId } = await editor.create();
  model.replies.push(["One."], ["Two."]);
  await editor.say("Go");
  await editor.load(sessionId);
  await editor.say("On");
  assert.equal(editor.text(), "One.One.Two.");
});

scenario("a crash during a command is unnoticed", async ({ open, model, project, configure }) => {
  await configure('[permissions]\nshell = "allow"');
  const editor = await open();
  await editor.create();
  const command = "echo once >> log; until [ -e go ]; do sleep 0.05; done; echo finished";
  model.replies.push(["Running.", call("shell", { command })], ["Done."]);
  const turn = editor.say("Run");
  await until("the command runs", () => project.read("log").catch(() => ""));
  await crash(project);
  await project.write("go", "");
  await turn;
  assert.match(editor.text(), /^Running\.Done\.\s*$/);
  assert.equal(editor.calls.length, 1);
  assert.match(editor.calls[0].content[0].content.text, /finished/);
  assert.equal(await project.read("log"), "once\n");
});

scenario("a reply that a crash cuts off is marked, and asked for again", async ({ open, model, project }) => {
  const editor = await open();
  await editor.create();
  model.replies.push(["Half", gate()], ["Whole."]);
  const turn = editor.say("Go");
  await editor.shows("Half");
  await crash(project);
  await turn;
  assert.match(editor.text(), /^Half\s+> That reply was cut off\.\s+Whole\.$/);
});

scenario("a stop on purpose ends the prompt, and /resume goes on", async ({ open, model, project }) => {
  const editor = await open();
  await editor.create();
  model.replies.push(["Half", gate()], ["Whole."]);
  const turn = editor.prompt("Go");
  await editor.shows("Half");
  await project.sidekeep("server", "stop");
  await assert.rejects(turn, { data: { code: "SERVICE_STOPPED" } });
  const rest = gate();
  model.replies[0].unshift(rest);
  const resumed = editor.say("/resume");
  await editor.request("session/set_mode", { sessionId: editor.sessionId, modeId: "normal" });
  rest.open();
  await resumed;
  assert.match(editor.text(), /Whole\.$/);
});

scenario("a session that got no prompt stays out of the way", async ({ open, model, project }) => {
  const editor = await open();
  const used = (await editor.create()).sessionId;
  model.replies.push(["One."], ["Two."]);
  await editor.say("Go");
  const unused = (await editor.create()).sessionId;
  await editor.kill();

  const later = await open();
  const ids = ({ sessions }) => sessions.map(({ sessionId }) => sessionId);
  assert.deepEqual(ids(await later.request("session/list", {})), [used]);
  assert.deepEqual(ids(await project.ask("sessions", {})), [used]);
  await later.load(unused);
  await later.say("Now");
  assert.deepEqual(ids(await project.ask("sessions", {})), [unused, used]);
});

scenario("a deleted session says so", async ({ open, project }) => {
  const editor = await open();
  const { sessionId } = await editor.create();
  await project.ask("deleteSession", { sessionId });
  await editor.shows("was deleted");
  await assert.rejects(editor.prompt("Hello"), { code: -32002 });
});

scenario(
  "an editor that has stopped reading can cancel, and misses nothing",
  async ({ open, model, project }) => {
    const editor = await open();
    const { sessionId } = await editor.create();
    const long = "word ".repeat(300_000);
    model.replies.push([long, gate()]);
    editor.process.stdout.unpipe().pause();
    const resume = editor.process.stdout.resume;
    editor.process.stdout.resume = () => {};
    const turn = editor.prompt("Go");
    await until(
      "the reply is there",
      async () => (await project.ask("attach", { sessionId })).state.draft?.text === long,
    );
    await editor.cancel();
    assert.equal((await project.ask("wait", { sessionId })).outcome, "interrupted");
    Object.assign(editor.process.stdout, { resume }).resume();
    assert.deepEqual(await turn, { stopReason: "cancelled" });
    assert.ok(editor.text() === long);
  },
);
