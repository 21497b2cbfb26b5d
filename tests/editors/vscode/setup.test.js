// A first start, and each thing that can be missing from it.

import assert from "node:assert/strict";
import { access, readFile, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { tap } from "./harness/controls.js";
import { gate } from "./harness/model.js";
import { execute, until } from "./harness/project.js";
import { delegate, finish } from "./harness/script.js";
import { suite } from "./harness/suite.js";

const { project, editor, model, step } = await suite(() => {}, { trusted: false });
const [program, started] = ["bin/sidekeep", "started"].map((name) => join(project.scratch, name));

step("nothing is started until the folder is trusted, and a program that fails is reported", async () => {
  await writeFile(program, `#!/bin/sh\necho "$@" >> ${started}\nexit 1\n`, { mode: 0o755 });
  await project.write(".vscode/settings.json", JSON.stringify({ "sidekeep.path": "/from/the/project" }));
  await editor.open();
  await editor.sees(".problem", "This folder is not trusted");
  await editor.say("Hello");
  await until("the prompt comes back", async () => (await editor.input.inputValue()) === "Hello");
  await assert.rejects(access(started));

  await editor.press("Manage Workspace Trust");
  await tap(editor.page.getByRole("button", { name: /^Trust\b/ }).first());
  await editor.sees(".problem", "Sidekeep did not start");
  assert.equal(await readFile(started, "utf8"), "lsp --stdio\n");
  const modal = editor.page.locator(".monaco-modal-editor-block");
  await tap(modal.locator(".codicon-close:visible").first());
  await modal.waitFor({ state: "detached" });
});

step("a missing program is named, with how to get it", async () => {
  await rm(program);
  await editor.press("Reconnect");
  await editor.sees(".problem", /sidekeep was not found.*\.vsix for your platform/);
  await project.install();
  await editor.press("Try again");
});

step("a missing model is explained at once, and the prompt is kept until there is one", async () => {
  await editor.sees(".problem", "Sidekeep needs a model");
  assert.equal(await editor.chat.locator(".welcome h1").count(), 0);
  await editor.say("Hello there");
  await editor.sees(".problem", /Sidekeep needs a model.*ANTHROPIC_API_KEY/s);
  await editor.holds("Hello there");
  await editor.press("Open config.toml");
  await editor.inFile("config.toml");

  await project.configure();
  model.replies.push(["Good day."]);
  await editor.send();
  await editor.answered("Good day.");
  await editor.chat.locator(".problem").waitFor({ state: "detached" });
});

step("when the front dies the last good view stays, and reconnecting goes on from it", async () => {
  const sessions = await editor.view("Sessions");
  const row = sessions.getByRole("treeitem").filter({ hasText: "Hello there" });
  await row.waitFor();
  const front = await execute("pgrep", ["--pgroup", String(editor.server.pid), "--full", "sidekeep lsp"]);
  process.kill(Number(front.stdout), "SIGKILL");
  await editor.sees(".problem", "The connection to Sidekeep was lost");
  await sessions.getByText("Could not refresh").waitFor();
  assert.ok(await row.isVisible());
  await editor.sees(".rows .answer", "Good day.");

  await editor.press("Reconnect");
  await sessions.getByText("Could not refresh").waitFor({ state: "hidden" });
  model.replies.push(["Still here."]);
  await editor.say("Are you there?");
  await editor.answered("Still here.");
  assert.equal(await editor.chat.locator(".prompt").count(), 2);
  await editor.view("Sessions", false);
});

step("after a long stop of the service a child is held, and goes on with its root", async () => {
  await project.configure('[service]\nresume_within = "0s"');
  model.replies.push([delegate("Check the tests", "test_*.py")], ["Waiting."], ["All is checked."]);
  model.childReplies.push([gate()], [finish("All is well")]);
  await editor.say("Have a child check it");
  await editor.sees(".rows .answer", "Waiting.");
  await until("the child asks the model", () => model.childReplies.length === 1);
  await project.sidekeep("server", "stop");
  await editor.sees(".problem", "Sidekeep's service was stopped");

  await editor.press("Reconnect");
  const child = (await editor.view("Subsessions")).getByRole("treeitem");
  await child.filter({ hasText: "held · worker" }).waitFor();
  await tap(child.locator(".label-name"));
  await editor.sees(".banner", "Held");
  await editor.press("Resume");
  await child.filter({ hasText: "done · worker" }).waitFor();
  await editor.sees(".banner", "Done");
  await editor.press("Back to its parent");
  await editor.answered("All is checked.");
});

step("a failed turn is tried again, and trust is offered with all that it would allow", async () => {
  await project.write(".sidekeep/config.toml", '[permissions]\nallow = ["make"]\n');
  await editor.say("Make a list");
  await editor.sees(".note.error", "the script has ended");
  model.replies.push(["- [x] Begin\n- [ ] End"]);
  await editor.press("Try again");
  await editor.answered(/☑ Begin\s*☐ End/);
  await editor.chat.getByRole("button", { name: "Try again" }).waitFor({ state: "detached" });
  await editor.press("/trust");
  await editor.confirm(/make/, "Trust it");
  await editor.sees(".remark", "This workspace is trusted");
  await editor.chat.locator(".warnings").waitFor({ state: "hidden" });
});

step("a warning stays until it is dismissed", async () => {
  await project.write(".sidekeep/config.toml", '[permissions]\nallow = ["make install"]\n');
  model.replies.push(["Again, then."]);
  await editor.say("Once more");
  await editor.answered("Again, then.");
  await editor.sees(".warnings", "/trust");
  await editor.press("Dismiss the warning");
  await editor.chat.locator(".warnings").waitFor({ state: "hidden" });
});

step("a session that another client deletes leaves the chat", async () => {
  await project.ask("deleteSession", { sessionId: (await project.latest()).sessionId });
  await editor.sees(".welcome", "What shall we work on?");
});
