// Coming back to work that went on, on a laptop's screen: nothing is missed, and nothing written is lost.

import assert from "node:assert/strict";
import { tap } from "./harness/controls.js";
import { call, gate } from "./harness/model.js";
import { execute, until } from "./harness/project.js";
import { suite } from "./harness/suite.js";

const { project, editor, model, step } = await suite(
  async (project) => {
    await project.install();
    await project.configure('[permissions]\nshell = "ask"');
    await project.write(".gitignore", "build/\n");
    await project.write("build/temperature.pyc", "");
    const settings = { "editor.formatOnSave": true, "files.insertFinalNewline": true };
    await project.write(".vscode/settings.json", JSON.stringify(settings));
    await execute("git", ["init"], { cwd: project.folder, env: project.environment });
  },
  { viewport: { width: 1366, height: 800 } },
);
const write = (path, content) => call("write", { path, content });

step("@ offers no file that git ignores", async () => {
  await editor.open();
  await editor.sees(".welcome .caption", "temperature");
  await editor.input.pressSequentially("@temperature.py");
  await editor.sees(".menu li", "test_temperature.py");
  assert.deepEqual(await editor.chat.locator(".menu li > :first-child").allTextContents(), [
    "temperature.py",
    "test_temperature.py",
  ]);
});

step("a command with words after it is that command", async () => {
  model.replies.push([write("renamed.py", "")], ["I would rename it."]);
  await editor.say("/plan rename it");
  await editor.answered("I would rename it.");
  await editor.sees(".prompt", /^rename it/);
  await assert.rejects(project.read("renamed.py"));
  await editor.press("Plan");
  await editor.sees(".setting[aria-pressed=false]", "Plan");
});

step("a long command is in sight to its end before it can be allowed", async () => {
  const lines = (count) => Array.from({ length: count }, (_, n) => `touch file-number-${n}.txt`).join("\n");
  const commands = [`echo ${"many words ".repeat(30)}; touch the-end`, lines(60)];
  model.replies.push(...commands.map((command) => [call("shell", { command })]), ["Neither, then."]);
  const seen = () =>
    editor.chat.locator(".question").evaluate((card) => {
      const [frame, code] = [card, card.querySelector("pre code")].map((one) => one.getBoundingClientRect());
      const allow = card.querySelector(".buttons").getBoundingClientRect();
      const isWhole = card.querySelector("pre").scrollHeight <= card.querySelector("pre").offsetHeight;
      const bottom = Math.min(frame.bottom, innerHeight);
      return { isWhole, end: code.bottom <= bottom, allow: allow.top < bottom };
    });
  await editor.say("Run them");
  await editor.sees(".question pre", "the-end");
  assert.deepEqual(await seen(), { isWhole: true, end: true, allow: true });
  await editor.press("Deny");

  await editor.sees(".question pre", "file-number-59");
  assert.deepEqual(await seen(), { isWhole: true, end: false, allow: false });
  await editor.command("Sidekeep: Answer Approval…");
  await editor.chat.locator(".question:focus").press("End");
  await until("the answers are in sight", async () => (await seen()).allow);
  await editor.press("Deny");
  await editor.answered("Neither, then.");
});

step("dropping a queued prompt leaves the turn that runs as it is", async () => {
  const held = gate();
  model.replies.push([write("first.txt", "One\n")], ["Nearly", held, " there."]);
  await editor.say("Write the first");
  await editor.sees(".arriving", "Nearly");
  const ends = await editor.chat.locator(".foot").count();
  await editor.say("Never mind this", "Alt+Enter");
  await editor.press("Drop this prompt");
  await editor.sees(".prompt", "dropped from the queue");
  await editor.sees(".arriving", "Nearly");
  await editor.chat.locator(".working").waitFor();
  assert.equal(await editor.chat.locator(".foot").count(), ends);
  held.open();
  await editor.sees(".foot", "Review 1 changed file");
});

step("undoing an old revert first shows the later work that would go", async () => {
  await editor.say("/undo --yes");
  await editor.sees(".prompt.undone", "Write the first");
  await editor.holds("Write the first");
  model.replies.push([write("later.txt", "Later\n")], ["It is written."]);
  await editor.say("Write a later one");
  await editor.answered("It is written.");
  await editor.press("Undo this");
  await editor.confirm(/later\.txt/, "Cancel");
  assert.equal(await project.read("later.txt"), "Later\n");
});

step("an edit to a dirty tab in the background is saved as it is, despite format on save", async () => {
  await project.write("data.json", '{"a":1}');
  await editor.openFile("data.json");
  await editor.page.keyboard.press("Control+End");
  await editor.page.keyboard.insertText("  ");
  await editor.page.locator(".tab.active.dirty").waitFor();
  await editor.openFile("temperature.py");
  model.replies.push([call("edit", { path: "data.json", old: "1", new: "1234" })], ["It is more."]);
  await editor.say("Make it more");
  await editor.answered("It is more.");
  await editor.page.locator(".tab.dirty").waitFor({ state: "detached" });
  assert.equal(await project.read("data.json"), '{"a":1234}  ');
  assert.equal(await editor.page.getByText("Failed to save").count(), 0);
});

step("what is unsent stays with its session, through a switch and a reload", async () => {
  await editor.command("Sidekeep: Add File to Chat");
  await editor.sees(".composer .tag:not(.offer)", "temperature.py");
  await editor.input.fill("For the old session");
  await editor.newSession();
  await editor.holds("");
  assert.equal(await editor.chat.locator(".composer .tag:not(.offer)").count(), 0);
  await editor.input.fill("For a new one");
  await tap(editor.chat.locator(".welcome .session"));
  await editor.holds("For the old session");

  await editor.visit({ folder: project.folder });
  await editor.command("Sidekeep: Switch Session…");
  await editor.choose("Sessions", "rename it");
  await editor.holds("For the old session");
  await editor.sees(".composer .tag:not(.offer)", "temperature.py");
  await editor.newSession();
  await editor.holds("For a new one");
});
