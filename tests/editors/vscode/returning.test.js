// Coming back to work that went on, on a laptop's screen: nothing is missed, and nothing written is lost.

import assert from "node:assert/strict";
import { tap } from "./harness/controls.js";
import { call, gate } from "./harness/model.js";
import { execute, until } from "./harness/project.js";
import { delegate, finish } from "./harness/script.js";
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
const edit = (path, old, replacement) => call("edit", { path, old, new: replacement });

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

step("an interrupt gives back what was queued, before what is being written", async () => {
  model.replies.push(["Thinking", gate()]);
  await editor.say("Take your time");
  await editor.sees(".arriving", "Thinking");
  await editor.openFile("temperature.py");
  await editor.command("Sidekeep: Add File to Chat");
  const attached = editor.chat.locator(".composer .tag:not(.offer)");
  await attached.waitFor();
  await editor.say("Then this", "Alt+Enter");
  await editor.sees(".strip", "Then this");
  await attached.waitFor({ state: "detached" });
  await editor.input.fill("And half a thought");
  await editor.input.press("Escape");
  await editor.holds("Then this\n\nAnd half a thought");
  await editor.sees(".composer .tag:not(.offer)", "temperature.py");
  await editor.press("Remove the attachment");
  await editor.input.fill("");
});

step("undoing an old revert first shows the later work that would go", async () => {
  await editor.say("/undo --yes");
  await editor.sees(".prompt.undone", "Take your time");
  await editor.sees(".remark", /Reverted.*Take your time/);
  await editor.holds("Take your time");
  model.replies.push([write("later.txt", "Later\n")], ["It is written."]);
  await editor.say("Write a later one");
  await editor.answered("It is written.");
  await editor.press("Undo this");
  await editor.confirm(/later\.txt/, "Cancel");
  assert.equal(await project.read("later.txt"), "Later\n");
  assert.doesNotMatch(await editor.chat.locator(".rows").innerText(), /event \d/);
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
  await editor.openFile("data.json");
  await editor.page.locator(".view-line", { hasText: "1234" }).waitFor();
  await editor.page.locator(".tab.dirty").waitFor({ state: "detached" });
  assert.equal(await project.read("data.json"), '{"a":1234}  ');
  assert.equal(await editor.page.getByText("Failed to save").count(), 0);
  await editor.openFile("temperature.py");
});

step("what is unsent stays with its session", async () => {
  await editor.command("Sidekeep: Add File to Chat");
  await editor.sees(".composer .tag:not(.offer)", "temperature.py");
  await editor.input.fill("For the old session");
  await editor.newSession();
  await editor.holds("");
  assert.equal(await editor.chat.locator(".composer .tag:not(.offer)").count(), 0);
  await editor.input.fill("For a new one");
  await tap(editor.chat.locator(".welcome .session"));
  await editor.holds("For the old session");
  await editor.newSession();
  await editor.holds("For a new one");
});

const LONG = "echo compiling; until [ -e go ]; do sleep 0.05; done; echo linked";

step("of two sessions at work the hidden one asks, and one key goes to its question", async () => {
  const [building, writing] = [gate(), gate()];
  model.replies.push(["Let me see.", building, call("shell", { command: LONG })]);
  await editor.say("Build it");
  await editor.sees(".arriving", "Let me see.");
  await editor.newSession();
  await editor.holds("");
  model.replies.push(["A poem", writing, " about kelvins."]);
  await editor.say("Write a poem");
  await editor.sees(".arriving", "A poem");
  await editor.inbox.filter({ hasText: "2 running" }).waitFor();

  building.open();
  await editor.inbox.filter({ hasText: /1 needs? you/ }).waitFor();
  await editor.sees(".needing", /Needs an answer.*Build it/);
  await editor.notified("Build it");
  await editor.input.press("Control+Alt+j");
  await editor.sees(".question", "echo compiling");
  await editor.press("Allow");
  await editor.inbox.filter({ hasText: "2 running" }).waitFor();

  writing.open();
  await editor.sees(".needing", /Finished.*Write a poem/);
  await editor.press("Write a poem");
  await editor.answered("A poem about kelvins.");
  await editor.inbox.filter({ hasNotText: "you" }).waitFor();
});

step("a window opens on the session at work, and a command's output shows before it ends", async () => {
  await editor.visit({ folder: project.folder });
  await editor.notified("1 running");
  await editor.sees(".prompt", "Build it");
  await editor.sees(".step .live", "compiling");
  model.replies.push(["It is built."]);
  await project.write("go", "");
  await editor.answered("It is built.");
  assert.equal(await editor.chat.locator(".live").count(), 0);
});

step("the picker finds words in any session, where what was unsent has outlasted the window", async () => {
  await editor.command("Sidekeep: Switch Session…");
  await editor.choose("Sessions", "would rename");
  await editor.sees(".found", "I would rename it.");
  await editor.holds("For the old session");
  await editor.sees(".composer .tag:not(.offer)", "temperature.py");
});

const poem = (first, last) => `${first}\n${"and so on\n".repeat(10)}${last}\n`;

step("of a five-file turn, one hunk is rejected and the rest kept, and the model hears of it", async () => {
  await project.configure('[permissions]\nedit = "ask"\nshell = "allow"');
  for (const name of ["b", "c", "d"]) await project.write(`${name}.txt`, poem("one", "two"));
  await project.write("a.txt", `\ufeff${poem("one", "two")}`);
  await editor.newSession();
  model.replies.push(
    [edit("a.txt", "one", "uno"), edit("a.txt", "two", "dos y más"), edit("b.txt", "one", "eins")],
    [call("shell", { command: "echo three >> c.txt; rm d.txt" }), write("e.txt", "five\n")],
    ["All five are done."],
  );
  await editor.say("Translate them");
  await editor.press("Allow all edits in this session");
  await editor.answered("All five are done.");
  await editor.press("Review 5 changed files");
  await editor.inFile("a.txt");
  await editor.sees(".review", "6 changes in 5 files");

  await until("the old word stands before the new", async () => (await editor.struckOut()).includes('"one"'));
  await editor.lens("Keep");
  await editor.sees(".review", "5 changes in 5 files");
  await editor.page.locator(".statusbar", { hasText: "Ln 12," }).waitFor();
  await editor.page.keyboard.insertText("My own line\n");
  await editor.command("Sidekeep: Reject This Change");
  await editor.inFile("b.txt");
  assert.equal(await project.read("a.txt"), `\ufeff${poem("uno", "My own line\ntwo")}`);
  assert.equal(await editor.page.locator(".tab.dirty").count(), 0);

  await editor.lens("Comment");
  await editor.enter("Your comment", "Why German?");
  await editor.sees(".comments", "b.txt: Why German?");
  await editor.inFile("b.txt");
  await editor.page.keyboard.press("Control+Alt+Enter");
  await editor.inFile("c.txt");
  await editor.lens("Next");
  await editor.inFile("d.txt");
  await editor.page.locator(".codelens-decoration", { hasText: "deleted" }).waitFor();
  await editor.press("Keep all");
  await editor.chat.locator(".review").waitFor({ state: "hidden" });
  await editor.page.locator(".codelens-decoration").waitFor({ state: "hidden" });
  assert.deepEqual(await Promise.all(["b.txt", "c.txt", "e.txt"].map((name) => project.read(name))), [
    poem("eins", "two"),
    `${poem("one", "two")}three\n`,
    "five\n",
  ]);
  await assert.rejects(project.read("d.txt"));

  model.replies.push(["For variety."]);
  await editor.press("Send 1 comment");
  await editor.answered("For variety.");
  const news = model.heard.slice(model.heard.indexOf("All five are done."));
  assert.match(news, /rejected.*a\.txt.*\+dos/);
  assert.match(news, /Why German\?/);
  assert.doesNotMatch(news, /\+uno/);
  await editor.chat.locator(".comments").waitFor({ state: "hidden" });
});

step("a turn in which only a child changed files can be reviewed, and all of it rejected", async () => {
  const waited = gate();
  model.replies.push([delegate("Write the sixth", "f.txt")], ["Waiting."], ["The child has written it."]);
  model.childReplies.push([waited, write("f.txt", "six\n")], [finish("It is written")]);
  await editor.say("Have a child write one more");
  await editor.sees(".rows .answer", "Waiting.");
  waited.open();
  await editor.answered("The child has written it.");
  await editor.press("Review 1 changed file");
  await editor.inFile("f.txt");
  await editor.press("Reject all");
  await editor.confirm("f.txt", "Reject All");
  await editor.chat.locator(".review").waitFor({ state: "hidden" });
  await assert.rejects(project.read("f.txt"));
});

step("a rejection under unsaved lines takes the right one of two like hunks, and saves any tab", async () => {
  const same = "same\n".repeat(8);
  const twins = (first, second) => `${same}${first}\n${same}${second}\n${same}`;
  await project.write("twins.txt", twins("old", "old"));
  model.replies.push([call("shell", { command: "sed -i s/old/new/ twins.txt" })], ["Both are new."]);
  await editor.say("Renew both");
  await editor.answered("Both are new.");
  await editor.sees(".review", "2 changes in 1 file");
  await editor.openFile("twins.txt");
  // These lines move the first hunk to where the second is on disk.
  const mine = "mine\n".repeat(9);
  await editor.page.keyboard.insertText(mine);
  await editor.page.keyboard.press("Control+End");
  for (let line = 0; line < 9; line++) await editor.page.keyboard.press("ArrowUp");
  await editor.page.locator(".statusbar", { hasText: "Ln 27," }).waitFor();
  await editor.command("Sidekeep: Reject This Change");
  await editor.sees(".review", "1 change in 1 file");
  assert.equal(await project.read("twins.txt"), mine + twins("new", "old"));

  await editor.page.locator(".view-line", { hasText: "old" }).waitFor();
  await editor.openFile("twins.txt");
  await editor.page.keyboard.press("Control+End");
  await editor.page.keyboard.insertText("more");
  await editor.page.locator(".tab.active.dirty").waitFor();
  await editor.openFile("temperature.py");
  await editor.press("Reject all");
  await editor.confirm("twins.txt", "Reject All");
  await editor.chat.locator(".review").waitFor({ state: "hidden" });
  assert.equal(await project.read("twins.txt"), `${mine}${twins("old", "old")}more`);
  await editor.page.locator(".tab.dirty").waitFor({ state: "detached" });
});

step("a change of mode shows beside the hunks, and a typed /reject saves the tab first", async () => {
  await project.write("tool.sh", poem("old", "end"));
  model.replies.push(
    [call("shell", { command: "sed -i s/old/new/ tool.sh; chmod +x tool.sh" })],
    ["It runs."],
  );
  await editor.say("Make it run");
  await editor.answered("It runs.");
  await editor.press("Review 1 changed file");
  await editor.inFile("tool.sh");
  await editor.page.locator(".codelens-decoration", { hasText: /Its.mode.changed/ }).waitFor();
  await editor.page.keyboard.press("Control+End");
  await editor.page.keyboard.insertText("mine");
  await editor.page.locator(".tab.active.dirty").waitFor();
  await editor.say("/reject tool.sh");
  await editor.chat.locator(".review").waitFor({ state: "hidden" });
  assert.equal(await project.read("tool.sh"), `${poem("old", "end")}mine`);
  await editor.page.locator(".tab.dirty").waitFor({ state: "detached" });
});

step("a draft that another window cleared is kept when this one leaves its session", async () => {
  const { sessionId } = await project.latest();
  const stored = async () => (await project.ask("readDraft", { sessionId, front: "vscode" })).text;
  await editor.input.fill("Not to be lost");
  await until("the draft is saved", async () => (await stored()) === "Not to be lost");
  await project.ask("saveDraft", { sessionId, front: "vscode", text: "" });
  await editor.newSession();
  await editor.holds("");
  await tap(editor.chat.locator(".welcome .session").first());
  await editor.holds("Not to be lost");
  await editor.input.fill("");
});

step("a tab that was opened for diagnostics closes again, but not under a review", async () => {
  await editor.command("View: Close All Editors");
  await editor.page.locator(".tab").first().waitFor({ state: "detached" });
  for (const name of ["p.json", "q.json"]) await project.write(name, "[1]\n");
  model.replies.push([edit("p.json", "1", "2")], [edit("q.json", "1", "2")], ["Both count on."]);
  await editor.say("Count on");
  const behind = editor.page.locator(".tab", { hasText: "q.json" });
  await behind.waitFor();
  await editor.answered("Both count on.");
  await editor.press("Review 2 changed files");
  await editor.inFile("p.json");
  await behind.waitFor({ state: "detached" });
  assert.deepEqual(await editor.page.locator(".tab .label-name").allTextContents(), ["p.json"]);
  await editor.press("Keep all");
});

step("a wide table and a long path can be read in the side bar", async () => {
  const path = "some/folder/that/is/rather/deep/in/the/project/notes.md";
  const table = `| Name | Why |\n|---|---|\n| \`to_fahrenheit\` | ${"It is long. ".repeat(6)} | \n`;
  model.replies.push([write(path, "")], [table]);
  await editor.say("Compare them");
  await editor.answered("It is long.");
  const drawn = await editor.chat.locator("table").evaluate((table) => ({
    isWhole: table.scrollWidth <= table.clientWidth,
    label: getComputedStyle(table.querySelector("td"), "::before").content,
  }));
  assert.deepEqual(drawn, { isWhole: true, label: '"Name: "' });
  const edge = (element) => Math.round(element.getBoundingClientRect().right);
  const subject = editor.chat.locator(".subject", { hasText: path });
  assert.equal(await subject.locator("bdi").evaluate(edge), await subject.evaluate(edge));
});

step("a fork has a title of its own", async () => {
  await editor.press("Fork from before this prompt");
  await editor.sees(".remark", "Forked");
  const titles = (await editor.view("Sessions")).locator(".label-name", { hasText: "Translate them" });
  await titles.nth(1).waitFor();
  assert.equal(new Set(await titles.allTextContents()).size, 2);
  await editor.view("Sessions", false);
});
