// The extension draws what Sidekeep gives it: items, questions and the results of commands.

import assert from "node:assert/strict";
import { rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { tap } from "./harness/controls.js";
import { call, gate, thought } from "./harness/model.js";
import { BINARY, until } from "./harness/project.js";
import { FIX } from "./harness/script.js";
import { suite } from "./harness/suite.js";

const { project, editor, model, step } = await suite(async (project) => {
  await project.install();
  await project.configure('[permissions]\nshell = "ask"');
});
const RESET = call("shell", { command: "git reset --hard" });
const texts = (selector) => editor.chat.locator(selector).allTextContents();
const ask = async (method) => project.ask(method, { sessionId: (await project.latest()).sessionId });

/** Waits for the open question, and checks that its card has each of its cautions whole. */
async function seesCautions() {
  await editor.sees(".question", RESET.args.command);
  const [{ cautions }] = (await ask("state")).state.questions;
  assert.ok(cautions.some(({ kind }) => kind === "destructive"));
  assert.deepEqual(
    await texts(".question .caution"),
    cautions.map(({ text }) => text),
  );
  return cautions;
}

step("the question about git reset --hard has its warning, and so has the folded step", async () => {
  await editor.open();
  model.replies.push([call("read", { path: "temperature.py" }), FIX, RESET], ["It stays, then."]);
  await editor.say("Start over");
  const cautions = await seesCautions();
  await editor.command("Sidekeep: Answer Approval…");
  await editor.page.locator(".quick-input-title", { hasText: cautions[0].text }).waitFor();
  await editor.choose("Run this command?", "Deny");
  await editor.answered("It stays, then.");
  for (const { text } of cautions) await editor.sees(".step:not(:has([open])) > .caution", text);
});

step("the steps, the cautions and the points to go back to are those of the service", async () => {
  await editor.say("/checkpoint safe ground");
  await editor.sees(".remark", "safe ground");
  const steps = (await ask("transcript")).items.filter(({ kind }) => kind === "step");
  assert.equal(steps.length, 3);
  assert.deepEqual(
    [await texts(".step .verb"), await texts(".step .subject"), await texts(".step .caution")],
    [
      steps.map(({ verb }) => verb),
      steps.map(({ subject }) => subject),
      steps.flatMap(({ cautions = [] }) => cautions.map(({ text }) => text)),
    ],
  );
  const rows = (await editor.view("Checkpoints")).locator(".label-name");
  await rows.nth(1).waitFor();
  assert.deepEqual(
    await rows.allTextContents(),
    (await ask("revertPoints")).points.map(({ label }) => label),
  );
  await editor.view("Checkpoints", false);
});

step("the menu lists every command that Sidekeep offers here, and one is run with its argument", async () => {
  const { builtIn } = await project.ask("commands", { front: "vscode" });
  await editor.input.fill("/");
  await editor.sees(".menu li", "/pin");
  assert.deepEqual(
    await texts(".menu li > :first-child"),
    builtIn.map(({ name }) => `/${name}`),
  );
  await editor.say("/pin Keep <b>the</b> tests");
  await editor.sees(".remark .plain", "Keep <b>the</b> tests");
  assert.deepEqual((await ask("state")).state.pins, ["Keep <b>the</b> tests"]);
});

step("a refused command comes back with the reason, and a path is a prompt", async () => {
  await editor.say("/effort enormous");
  await editor.sees(".problem", "/effort takes one of");
  assert.equal(await editor.input.inputValue(), "/effort enormous");
  model.replies.push(["Then clear it."]);
  await editor.say("/usr/bin is full");
  await editor.answered("Then clear it.");
  assert.match(model.heard, /\/usr\/bin is full/);
  assert.equal(await editor.input.inputValue(), "");
});

step("a command leaves what is attached for the next prompt, and a text opens as a document", async () => {
  await editor.openFile("temperature.py");
  await editor.command("Sidekeep: Add File to Chat");
  await editor.sees(".composer .tag:not(.offer)", "temperature.py");
  await editor.say("/rename Kept");
  await editor.sees(".remark", "Kept");
  await editor.sees(".composer .tag:not(.offer)", "temperature.py");
  await editor.say("/unattach ");
  await editor.chat.locator(".composer .tag:not(.offer)").waitFor({ state: "detached" });
  await editor.say("/help ");
  await editor.page.locator(".view-line", { hasText: "/queue" }).first().waitFor();
});

step("one file is reverted from its row, and a prompt is forked from", async () => {
  const changes = await editor.view("Changes");
  const row = changes.getByRole("treeitem").filter({ hasText: "temperature.py" });
  await editor.rowAction(row, "Keep File's Changes");
  await editor.rowAction(row, "Revert File");
  await editor.confirm("temperature.py", "Revert");
  await changes.getByText("This session has changed no files.").waitFor();
  assert.ok((await project.read("temperature.py")).includes(FIX.args.old));
  assert.equal(await editor.chat.locator(".undone").count(), 0);
  await editor.view("Changes", false);

  await editor.press("Fork from before this prompt");
  await editor.sees(".remark", "Forked");
  await until("the prompt is back", async () => (await editor.input.inputValue()) === "/usr/bin is full");
});

step("reasoning goes once its calls stand, and an unfolded step stays so as it changes", async () => {
  const thinking = gate();
  const command = "echo the first line\necho the second line";
  model.replies.push([thought("Let me see"), thinking, call("shell", { command })], ["Both ran."]);
  await editor.say("Think first");
  await editor.sees(".reasoning", "Let me see");
  thinking.open();
  await editor.sees(".question", "the second line");
  await editor.chat.locator(".reasoning").waitFor({ state: "hidden" });
  await tap(editor.chat.locator(".step summary").last());
  await editor.sees(".step pre", command);
  await editor.say("/allow ");
  await editor.answered("Both ran.");
  await editor.sees(".step pre", /^the first line\nthe second line/);
});

step("a choice is picked, and a question for words is answered, with the model's text as text", async () => {
  const options = ["<b>Celsius</b>", "Kelvin"];
  model.replies.push([call("ask", { question: "Which unit?", options })]);
  model.replies.push([call("ask", { question: "What shall I call it?" })], ["So be it."]);
  await editor.say("Ask away");
  await editor.sees(".question header", "Which unit?");
  assert.deepEqual(await texts(".question .list button"), options);
  await editor.press("Kelvin");

  await editor.sees(".question header", "What shall I call it?");
  assert.match(model.requests.at(-1).messages.at(-1).content, /Kelvin/);
  await editor.chat.locator(".question input").fill("to_absolute");
  await editor.press("Answer");
  await editor.answered("So be it.");
  assert.match(model.requests.at(-1).messages.at(-1).content, /to_absolute/);
  await editor.sees(".entry", "to_absolute");
});

step("kinds of question, caution, block and item from a later release are drawn and answered", async () => {
  const program = join(project.scratch, "bin/sidekeep");
  const between = join(import.meta.dirname, "harness/later-release.js");
  await rm(program);
  await writeFile(program, `#!/bin/sh\nexec "${process.execPath}" "${between}" "${BINARY}" "$@"\n`, {
    mode: 0o755,
  });
  await editor.command("Sidekeep: Reconnect");
  await editor.sees(".step:has(.codicon-tools)", "echo the first line");
  await editor.sees(".remark", "safe ground");

  model.replies.push([RESET], ["I will not."]);
  await editor.say("Once more");
  await seesCautions();
  await editor.sees(".question > .plain", RESET.args.command);
  await tap(editor.chat.locator(".question .list button", { hasText: "Deny" }));
  await editor.answered("I will not.");
});
