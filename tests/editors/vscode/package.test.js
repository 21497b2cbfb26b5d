// A newcomer who has only the .vsix for their platform: no program, no settings, no terminal and no bubblewrap.

import assert from "node:assert/strict";
import { chmod, copyFile, readdir, readFile, readlink, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { call, gate } from "./harness/model.js";
import { BINARY, execute, until } from "./harness/project.js";
import { suite } from "./harness/suite.js";

const KEY = "made-up-key-7c41e09b52";
const BUBBLEWRAP = "/usr/bin/bwrap";

const { project, editor, model, step } = await suite(() => {}, { vsix: process.env.SIDEKEEP_VSIX });
const extensions = join(project.scratch, "extensions");
const installed = join(
  extensions,
  (await readdir(extensions)).find((name) => name.startsWith("sidekeep.")),
);
// scripts/check-install gives a real package. Packing one takes long, so otherwise the program is put in afterwards.
if (!process.env.SIDEKEEP_VSIX) await copyFile(BINARY, join(installed, "dist/sidekeep"));
/** What the editor sees in the place of bubblewrap. */
const standIn = join(project.scratch, "bwrap");

step("the first opening offers a model, and says what to install for the sandbox", async () => {
  await writeFile(standIn, "");
  editor.launcher = [BUBBLEWRAP, "--dev-bind", "/", "/", "--bind", standIn, BUBBLEWRAP];
  await editor.open();
  await editor.sees(".problem", /Sidekeep needs a model.*Choose a provider/s);
  await editor.notified(/Install bubblewrap.*sudo .* bubblewrap/);
  await writeFile(standIn, await readFile(BUBBLEWRAP));
  await chmod(standIn, 0o755);
});

step("a wrong key is refused, and the right one is checked and kept out of sight", async () => {
  model.key = KEY;
  await editor.press("Set up a model");
  await editor.choose("Where does your model run?", "Another server");
  await editor.enter("The server's address", project.address);
  await editor.enter("The API key for 127.0.0.1", "a-key-with-a-typo");
  await editor.confirm("refused the key", "Try again");

  await editor.enter("The server's address", project.address);
  await editor.enter("The API key for 127.0.0.1", KEY);
  model.replies.push(["OK"]);
  await editor.choose("Which model?", "coder");
  await editor.sees(".welcome", "What shall we work on?");
  await editor.notified("custom/coder has answered");
});

step(
  "a turn goes on in the sandbox after the editor has closed and an update has deleted the extension",
  async () => {
    const pause = gate();
    const keys = join(project.environment.SIDEKEEP_HOME, "state/keys");
    model.replies.push(
      [pause, call("shell", { command: `(env; cat ${keys}/*) > seen.txt 2>&1` })],
      ["Done."],
    );
    await editor.say("Look for the key");
    await until("the model is asked", () => model.replies.length === 1);
    await editor.quit();
    await rm(installed, { recursive: true });

    // Linux would let a deleted program run on, and macOS could not start its runners.
    const { pid } = JSON.parse((await project.sidekeep("server", "status", "--json")).stdout);
    assert.match(await readlink(`/proc/${pid}/exe`), /globalStorage\/.*\/sidekeep$/);
    pause.open();
    await until("the turn goes on", () => model.replies.length === 0);
    assert.match(await project.read("seen.txt"), /No such file/);
    const search = ["--recursive", "--files-with-matches", "--devices=skip", KEY, project.scratch];
    const holders = (await execute("grep", search)).stdout.trim().split("\n");
    assert.deepEqual(holders, [join(keys, (await readdir(keys))[0])]);
  },
);
