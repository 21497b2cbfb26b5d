// One recorded session, as each of the five fronts shows it.

import assert from "node:assert/strict";
import { test } from "node:test";
import { call } from "./harness/model.js";
import { acp, neovim, standardLsp, terminal } from "./harness/other-fronts.js";
import { FIX } from "./harness/script.js";
import { suite } from "./harness/suite.js";

const { project, editor, model } = await suite(async (project) => {
  await project.install();
  await project.configure('recap = false\nsuggestion = false\n[permissions]\nshell = "ask"');
});

/** It has a failed step, a denied one, one that nobody was asked about, a checkpoint and a revert. */
async function record() {
  const reads = ["temperature.py", "missing.py"].map((path) => [call("read", { path })]);
  // Reads of one reply run together, and a front that only appends shows them as they end.
  model.replies.push(...reads, [FIX, call("shell", { command: "git reset --hard" })], ["It stays, then."]);
  await assert.rejects(project.sidekeep("run", "Fix the formula"), { code: 3 });
  await project.sidekeep("approve", "--deny");
  await project.sidekeep("resume");
  await project.sidekeep("checkpoint", "create", "fixed");
  model.replies.push([call("grep", { pattern: "32" })], ["Found."]);
  await project.sidekeep("run", "--continue", "Look it over");
  await project.sidekeep("revert", "--last");
  model.replies.push([call("shell", { command: "git clean -fd nowhere" })], ["Tidy."]);
  await project.sidekeep("run", "--continue", "--yes", "Tidy up");
}

async function service() {
  const { sessionId } = await project.latest();
  const steps = (await project.ask("transcript", { sessionId })).items.filter(({ kind }) => kind === "step");
  return {
    steps: steps.map(({ verb, subject }) => `${verb} ${subject}`),
    cautions: steps.flatMap(({ cautions = [] }) => cautions.map(({ text }) => text)),
    points: (await project.ask("revertPoints", { sessionId })).points.map(({ label }) => label),
  };
}

async function vscode() {
  await editor.open();
  await editor.answered("Tidy.");
  const texts = (selector) => editor.chat.locator(selector).allTextContents();
  const subjects = await texts(".step .subject");
  const steps = (await texts(".step .verb")).map((verb, place) => `${verb} ${subjects[place]}`);
  const cautions = await texts(".step .caution");
  const rows = (await editor.view("Checkpoints")).locator(".label-name");
  await rows.first().waitFor();
  return { steps, cautions, points: await rows.allTextContents() };
}

test("all five fronts show the same steps, cautions and revert points", async (context) => {
  await record();
  const expected = await service();
  assert.deepEqual(expected.steps, [
    "Read temperature.py",
    "Read missing.py",
    "Edit temperature.py",
    "Run git reset --hard",
    "Search 32",
    "Run git clean -fd nowhere",
  ]);
  assert.equal(expected.cautions.length, 2);
  assert.deepEqual(
    expected.points.map((label) => label.replace(/^(Before the undoing of) .*/, "$1")),
    ["Before: Tidy up", "Before the undoing of", "Checkpoint: fixed", "Before: Fix the formula"],
  );
  for (const read of [terminal, standardLsp, acp, neovim, vscode]) {
    await context.test(read.name, async () => assert.deepEqual(await read(project), expected));
  }
});
