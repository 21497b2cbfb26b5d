import assert from "node:assert/strict";
import { call } from "../vscode/harness/model.js";
import { until } from "../vscode/harness/project.js";
import { scenario } from "./editor.js";

const values = (options) => Object.fromEntries(options.map(({ id, currentValue }) => [id, currentValue]));

scenario(
  "a command's lines show before it ends, also in an editor that opens later",
  async ({ open, model, project, configure }) => {
    await configure('[permissions]\nshell = "allow"');
    const editor = await open();
    const { sessionId } = await editor.create();
    const command = "echo compiling; while [ ! -e go ]; do sleep 0.02; done; echo linked";
    model.replies.push([call("shell", { command })], ["Built."]);
    const turn = editor.say("Build");
    const later = await open();
    await until("the command runs", () => editor.calls[0]?.status === "in_progress");
    await later.load(sessionId);
    for (const each of [editor, later]) {
      await until(
        "its first line shows",
        () => each.calls[0]?.content?.[0]?.content.text === "```\ncompiling\n```",
      );
      assert.equal(each.calls[0].status, "in_progress");
    }
    await project.write("go", "");
    await turn;
    assert.equal(editor.calls[0].content[0].content.text, "```\ncompiling\nlinked\n```");
  },
);

scenario(
  "the model and the mode are pickers, which follow the session",
  async ({ open, model, configure, project }) => {
    await configure("[providers.local.models.other]\ncontext_window = 50000");
    const editor = await open();
    const { sessionId, configOptions } = await editor.create();
    assert.deepEqual(
      configOptions.map(({ id, category, type }) => [id, category, type]),
      [
        ["mode", "mode", "select"],
        ["model", "model", "select"],
      ],
    );
    const listed = (await editor.update("config_option_update")).configOptions[1];
    assert.ok(listed.options.some(({ value }) => value === listed.currentValue));
    assert.equal(listed.options.find(({ value }) => value === "local/other").description, "50.0k tokens");

    const choose = (configId, value) =>
      editor.request("session/set_config_option", { sessionId, configId, value });
    await choose("mode", "plan");
    const chosen = await choose("model", "local/other");
    assert.deepEqual(values(chosen.configOptions), { mode: "plan", model: "local/other" });
    await assert.rejects(choose("model", "nobody/nothing"), /provider/);
    await assert.rejects(choose("colour", "red"), /configId/);
    model.replies.push(["Hello."]);
    await editor.say("Greet me");
    const { events } = await project.ask("events", { sessionId, types: ["ContextEpoch"] });
    assert.equal(events[0].payload.model, "local/other");

    await editor.say(`/model ${listed.currentValue}`);
    const latest = () => values(editor.updates("config_option_update").at(-1).configOptions);
    await until("the picker follows a command", () => latest().model === listed.currentValue);
  },
);

scenario(
  "the context meter follows each reply, and is there again after a load",
  async ({ open, model, project }) => {
    const editor = await open();
    const { sessionId } = await editor.create();
    model.replies.push(["Hello."]);
    await editor.say("Greet me");
    const { window } = (await project.ask("state", { sessionId })).state;
    const later = await open();
    await later.load(sessionId);
    for (const each of [editor, later]) {
      const { used, size } = await each.update("usage_update");
      assert.deepEqual([used, size], [window.used, window.size]);
    }
    assert.ok(window.used > 0);
    assert.deepEqual((await project.ask("inbox", {})).entries, []);
  },
);

scenario("changes are read, rejected and kept with commands", async ({ open, model, project, configure }) => {
  await configure('[permissions]\nedit = "ask"');
  const editor = await open();
  await editor.create();
  model.replies.push(
    [call("write", { path: "a", content: "one\n" })],
    [call("write", { path: "b", content: "two\n" })],
    ["Done."],
  );
  const turn = editor.say("Write");
  const question = await editor.question();
  assert.equal(question.options.find(({ optionId }) => optionId === "edits").kind, "allow_always");
  question.choose("edits");
  await turn;
  await editor.say("/review");
  await editor.shows("2 changes in 2 files");
  await editor.say("/reject a");
  await editor.shows("Rejected changes in a");
  await editor.say("/keep");
  await editor.shows("Kept 1 change in 1 file.");
  assert.equal(await project.read("b"), "two\n");
});
