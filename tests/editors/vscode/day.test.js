// A day's work in VS Code, from the first prompt on.

import assert from "node:assert/strict";
import { join } from "node:path";
import { tap } from "./harness/controls.js";
import { call, gate } from "./harness/model.js";
import { REPOSITORY, until } from "./harness/project.js";
import { delegate, finish, FIX } from "./harness/script.js";
import { suite } from "./harness/suite.js";

const { project, editor, model, step } = await suite(async (project) => {
  await project.install();
  await project.configure();
});
const original = await project.read("temperature.py");
const clipboard = () => editor.page.evaluate(() => navigator.clipboard.readText());
const ending = gate();
const [checked, twice] = ["echo checked", "echo twice"].map((command) => call("shell", { command }));

step("a prompt streams its reply, and edits a file that is open", async () => {
  await editor.open();
  await editor.watching();
  await editor.openFile("temperature.py");
  assert.deepEqual((await project.ask("sessions")).sessions, []);
  model.replies.push(
    ["I will mend the formula.", FIX],
    ["It is **fixed**", ending, ", and the tests agree."],
  );
  await editor.say("Fix the failing test");
  await editor.sees(".arriving strong", "fixed");
  await editor.sees(".step .diff .added", FIX.args.new);
  await editor.status.filter({ hasText: "working" }).waitFor();
  assert.equal(await project.read("temperature.py"), original.replace(FIX.args.old, FIX.args.new));
  await editor.page.locator(".view-line", { hasText: FIX.args.new }).waitFor();
});

step(
  "after quitting mid-turn, the window reopens on what it missed, with the recap and the chip",
  async () => {
    model.advice = {
      recap: "The formula now gives the right temperature.",
      suggestion: "Add a test for freezing",
    };
    await editor.quit();
    ending.open();
    await until("the turn ends", async () => (await project.latest()).status === "idle");
    await editor.open();
    await editor.sees(".prompt", "Fix the failing test");
    await editor.answered("It is fixed, and the tests agree.");
    await editor.sees(".recap", model.advice.recap);
    await editor.sees(".chip", model.advice.suggestion);
    await editor.status.filter({ hasText: /idle · \d% of context · \$0\.0\d/ }).waitFor();
  },
);

step("accepting the chip fills the input and sends nothing", async () => {
  await editor.input.press("Tab");
  assert.equal(await editor.input.inputValue(), model.advice.suggestion);
  assert.equal(await editor.chat.locator(".chip").count(), 0);
  await editor.input.fill("");
  await editor.sees(".chip", model.advice.suggestion);
});

step("dismissing the chip removes it for every client", async () => {
  const { sessionId } = await project.latest();
  await editor.input.press("Escape");
  await editor.chat.locator(".chip").waitFor({ state: "detached" });
  assert.equal((await project.ask("getAssist", { sessionId })).suggestion, "");
  // The dismissal came after the accept on the same channel, so a prompt would be here by now.
  assert.equal((await project.ask("events", { sessionId, types: ["UserInput"] })).events.length, 1);
});

step("a blocked child shows in the tree, and the stale recap goes", async () => {
  await project.configure('[permissions]\nshell = "ask"');
  model.advice = { recap: "", suggestion: "" };
  model.replies.push([delegate("Check the tests", "test_*.py")], ["Waiting."], ["The child is blocked."]);
  const waited = gate();
  model.childReplies.push(["I need the shell.", waited, checked]);
  await editor.say("Have a child check it");
  await editor.sees(".rows .answer", "Waiting.");
  waited.open();
  await editor.sees(".blocked", "Check the tests");
  await editor.chat.locator(".recap").waitFor({ state: "detached" });
  const tree = await editor.view("Subsessions");
  await tree.getByRole("treeitem").filter({ hasText: "needs echo checked" }).waitFor();
  await editor.answered("The child is blocked.");
});

step("a child's transcript opens, its handover is copied, and a successor starts with a grant", async () => {
  const tree = await editor.view("Subsessions");
  const blocked = tree.getByRole("treeitem").filter({ hasText: "needs echo checked" });
  await tap(blocked.locator(".label-name"));
  await editor.sees(".answer", "I need the shell.");
  await editor.press("Back to its parent");
  await editor.sees(".prompt", "Have a child check it");
  await editor.inChat();

  await editor.rowAction(blocked, "Copy Handover");
  await editor.notified("The handover is copied");
  assert.match(await clipboard(), /Mission: Check the tests/);

  await editor.page.evaluate(() => navigator.clipboard.writeText(""));
  await editor.command("Sidekeep: Copy Handover");
  await editor.choose("Whose handover?", "Check the tests");
  await editor.notified("The handover is copied");
  assert.match(await clipboard(), /Mission: Check the tests/);

  model.childReplies.push([checked], [twice]);
  model.replies.push(["It needs more."]);
  await editor.rowAction(blocked, "Start Successor");
  await editor.tick("What the successor alone may do", ["echo checked"]);
  await editor.answered("It needs more.");
  await blocked.waitFor({ state: "detached" });
});

step("the list of sessions says what is blocked beside the recap", async () => {
  model.advice = { recap: "A child ran one of two commands.", suggestion: "" };
  model.replies.push(["Not yet."]);
  await editor.say("Is it done?");
  await editor.answered("Not yet.");
  await until("the recap is made", async () => (await project.latest()).recap);
  await editor.command("Sidekeep: Switch Session…");
  await editor.choices.filter({ hasText: "blocked" }).filter({ hasText: model.advice.recap }).waitFor();
  await editor.choose("Sessions", "Fix the failing test");
  await editor.inChat();
  model.advice = { recap: "", suggestion: "" };
});

step("a second successor is granted what the first had, what blocked it, and one more rule", async () => {
  model.childReplies.push([checked], [twice], [finish("All is well")]);
  model.replies.push(["The successor is done."]);
  await editor.press("Continue…");
  await editor.tick("What the successor alone may do", ["echo checked", "echo twice"], "Another rule…");
  await editor.enter("A rule, such as", "cargo test *");
  await editor.sees(".remark summary", /done.*Check the tests/);
  await editor.answered("The successor is done.");
  const { nodes } = await project.ask("tree", { sessionId: (await project.latest()).sessionId });
  assert.deepEqual(nodes.at(-1).grant, ["echo checked", "echo twice", "cargo test *"]);
  await editor.view("Subsessions", false);
});

step("changes open in the diff editor, and a revert takes them back", async () => {
  const changes = await editor.view("Changes");
  const row = changes.getByRole("treeitem").filter({ hasText: "temperature.py" });
  await editor.rowAction(row, "Compare with Before");
  await editor.page.locator(".monaco-diff-editor .view-line", { hasText: FIX.args.old }).first().waitFor();
  await editor.page.locator(".monaco-diff-editor .view-line", { hasText: FIX.args.new }).first().waitFor();

  await editor.command("Sidekeep: Revert…");
  await editor.choose("Points to revert to", "Before: Fix the failing test");
  await editor.confirm(/restore\s+temperature.py/, "Revert");
  await editor.sees(".prompt.undone", "Fix the failing test");
  await changes.getByText("This session has changed no files.").waitFor();
  assert.equal(await project.read("temperature.py"), original);
  await until("the prompt is back", async () => (await editor.input.inputValue()) === "Fix the failing test");

  await editor.press("Undo this");
  await editor.confirm(/restore\s+temperature.py/, "Revert");
  await editor.chat.locator(".prompt.undone").first().waitFor({ state: "detached" });
  await until("the edit is back", async () => (await project.read("temperature.py")).includes(FIX.args.new));
  await editor.view("Changes", false);
});

step("a checkpoint is listed and forked from, and sessions are switched", async () => {
  await editor.command("Sidekeep: Create Checkpoint…");
  await editor.enter("A label for the checkpoint", "green");
  const checkpoints = await editor.view("Checkpoints");
  await editor.rowAction(checkpoints.getByRole("treeitem").filter({ hasText: "green" }), "Fork Session");
  await editor.sees(".remark", "Forked from");
  await editor.view("Checkpoints", false);

  const sessions = (await editor.view("Sessions")).getByRole("treeitem");
  await sessions.nth(1).waitFor();
  await tap(sessions.filter({ hasNotText: "open ·" }).locator(".label-name"));
  await editor.sees(".remark", "Checkpoint green");
  assert.equal(await editor.chat.getByText("Forked from").count(), 0);
});

step("a session is archived and brought back, and another is deleted", async () => {
  const sessions = (await editor.view("Sessions")).getByRole("treeitem");
  const all = async () => (await project.ask("sessions", { includeArchived: true })).sessions;
  await editor.command("Sidekeep: Rename Session…");
  await editor.enter("The session's title", "The original");
  await editor.rowAction(sessions.filter({ hasText: "The original" }), "Archive Session");
  await editor.sees(".welcome", "Recent sessions");
  await sessions.nth(1).waitFor({ state: "detached" });

  await tap(editor.chat.locator(".welcome .session").filter({ hasNotText: "The original" }));
  await editor.sees(".remark", "Forked from");
  await editor.command("Sidekeep: Delete Session…");
  await editor.confirm("Your files stay as they are", "Delete");
  await sessions.waitFor({ state: "detached" });
  await editor.chat.locator(".welcome:not(:has(.session))").waitFor();
  assert.deepEqual(
    (await all()).map(({ title, archived }) => [title, archived]),
    [["The original", true]],
  );

  await editor.command("Sidekeep: Switch Session…");
  await editor.choose("Sessions", "The original");
  await editor.sees(".remark", "Checkpoint green");
  await sessions.filter({ hasText: "The original" }).waitFor();
  await editor.view("Sessions", false);
});

step("events are searched, and one opens with its causes", async () => {
  await editor.command("Sidekeep: Browse Events…");
  await editor.choose("Search this session's events", "I will mend the formula");
  await editor.inFile("causes.json");
  await editor.page.locator(".view-line", { hasText: '"event_type": "AgentAction"' }).first().waitFor();
});

step("the model, the effort and plan mode are chosen, and to-dos show", async () => {
  await editor.newSession();
  await editor.say("/model");
  await editor.choose("Models", "local/thinker");
  await editor.sees(".setting", "thinker");
  await editor.say("/effort");
  await editor.choose("How hard the model thinks", "medium");
  await editor.sees(".setting", "medium");
  await editor.press("Plan");
  await editor.sees(".setting[aria-pressed=true]", "Plan");
  const items = [
    { text: "Read the code", status: "done" },
    { text: "Write a plan", status: "doing" },
  ];
  model.replies.push([call("todo", { items })], ["Here is the plan."]);
  await editor.say("Plan it");
  await editor.answered("Here is the plan.");
  await editor.sees(".todos summary", /Write a plan.*1 of 2/);
  assert.equal(model.requests.at(-1).model, "thinker");
  assert.equal(model.requests.at(-1).reasoning_effort, "medium");
});

step("a selection, problems and an @file go with a prompt", async () => {
  await editor.newSession();
  await project.write("broken.json", '{"a": }');
  await editor.openFile("broken.json");
  await editor.page.locator(".squiggly-error").first().waitFor();
  await editor.command("Sidekeep: Add Problems to Chat");
  await editor.sees(".composer .tag", "1 problem in broken.json");
  await editor.inChat();
  await editor.openFile("broken.json");
  await editor.page.keyboard.press("Control+a");
  await editor.sees(".offer", "broken.json:1");
  await editor.page.keyboard.press("Control+Alt+k");
  await editor.sees(".composer .tag:not(.offer)", "broken.json:1");

  await editor.inChat();
  await editor.input.pressSequentially("See @TEST_t");
  await editor.sees(".menu li", "test_temperature.py");
  await editor.input.press("Enter");
  assert.equal(await editor.input.inputValue(), "See @test_temperature.py ");
  model.replies.push(["Seen."]);
  await editor.send();
  await editor.answered("Seen.");
  const said = model.requests.at(-1).messages.at(-1).content;
  assert.match(said, /broken\.json:1:7: error: Value expected/);
  assert.match(said, /lines 1\]\n```\n\{"a": \}/);
  assert.match(said, /Attached file_quote "test_temperature\.py"/);
});

step("the model hears of the error that its edit made in a file that is not open", async () => {
  // The wait for the editor is short, and a busy machine may miss it, so the edit is made until it is heard.
  let tries = 0;
  const said = await until("the model hears of it", async () => {
    const path = `closed-${++tries}.json`;
    await project.write(path, '{"old": ,\n"new": 1}');
    model.replies.push([call("edit", { path, old: "1}", new: '1 "more": 2}' })], [`Try ${tries} is done.`]);
    await editor.say("Add more");
    await editor.answered(`Try ${tries} is done.`);
    const { content } = model.requests.at(-1).messages.at(-1);
    return content.includes("Expected comma") && !content.includes("Value expected") && content;
  });
  assert.match(said, /new errors:\n.*closed-\d+\.json:2/);
  await editor.page.locator(".tab.active", { hasText: "broken.json" }).waitFor();
});

step("a pasted image and a person's own slash command reach the model", async () => {
  await project.write(".sidekeep/commands/describe.md", "Describe the picture.");
  await editor.input.evaluate(async (input) => {
    const canvas = new OffscreenCanvas(2, 2);
    canvas.getContext("2d");
    const clipboardData = new DataTransfer();
    clipboardData.items.add(new File([await canvas.convertToBlob()], "a.png", { type: "image/png" }));
    input.dispatchEvent(new ClipboardEvent("paste", { clipboardData }));
  });
  await editor.sees(".composer .tag", "Pasted image");
  await editor.input.pressSequentially("/desc");
  await editor.sees(".menu li", "/describe");
  await editor.input.press("Tab");
  model.replies.push(["A small square."]);
  await editor.send();
  await editor.answered("A small square.");
  assert.match(model.heard, /Describe the picture/);
  assert.match(model.heard, /data:image\/png;base64/);
});

step("a turn is steered, queued behind and interrupted", async () => {
  const first = gate();
  model.replies.push(["Looking", first, call("glob", { pattern: "*.py" })], ["Still going", gate()]);
  await editor.say("Look around");
  await editor.sees(".arriving", "Looking");
  await editor.say("Only Python files");
  await editor.sees(".prompt.undelivered", "Only Python files");
  await editor.say("Then rest", "Alt+Enter");
  await editor.sees(".strip", "Then rest");
  first.open();
  await editor.sees(".arriving", "Still going");
  assert.match(model.heard, /Only Python files/);
  assert.doesNotMatch(model.heard, /Then rest/);
  await editor.input.press("Escape");
  await editor.status.filter({ hasText: "interrupted" }).waitFor();
  await editor.sees(".rows .answer", "Still going");
});

step("an approval shows its diff or its whole command, and waits for the answer", async () => {
  await project.configure('[permissions]\nedit = "ask"\nshell = "ask"');
  await editor.newSession();
  const command = "echo safe\u202e; touch ran";
  model.replies.push([call("write", { path: "notes.md", content: "Mind the gap\n" })]);
  model.replies.push([call("shell", { command })], ["As you wish."]);
  await editor.say("Take notes");
  await editor.sees(".question .diff .added", "Mind the gap");
  await editor.status.filter({ hasText: "waiting for you" }).waitFor();
  await assert.rejects(project.read("notes.md"));
  await editor.press("Allow");

  await editor.sees(".question pre", "echo safe\\u{202e}; touch ran");
  assert.equal(await project.read("notes.md"), "Mind the gap\n");
  const instead = editor.chat.getByLabel("say what to do instead");
  await instead.fill("No commands today");
  await instead.press("Enter");
  await editor.answered("As you wish.");
  assert.match(model.heard, /No commands today/);
  await assert.rejects(project.read("ran"));
  await project.configure();
});

step("an MCP call shows its arguments, and the rule that is saved by always allowing it", async () => {
  const server = join(REPOSITORY, "tests/mcp/node_modules/.bin/mcp-server-everything");
  await project.configure(
    `[mcp.demo]\ncommand = ${JSON.stringify([process.execPath, server])}\nwait = "90s"`,
  );
  const echo = (message) => [call("mcp__demo__echo", { message })];
  model.replies.push(echo("first words"), echo("second words"), ["Both came back."]);
  await editor.say("Try the echo");
  await editor.sees(".question pre", '"message": "first words"');
  await editor.sees(".question .meaning", "mcp:demo/echo");
  await editor.press("Always");
  await editor.answered("Both came back.");
  await editor.sees(".step", "demo/echo");
  assert.match(model.heard, /Echo: first words.*Echo: second words/);
});

step("while the chat is hidden, an approval raises a message with no live link in it", async () => {
  await project.configure('[permissions]\nshell = "ask"');
  const hidden = gate();
  model.replies.push(
    [hidden, call("shell", { command: "echo [go](command:workbench.action.quit)" })],
    ["No, then."],
  );
  await editor.say("Ask me");
  await editor.command("View: Show Explorer");
  await editor.page.locator(".explorer-folders-view").waitFor();
  // The extension runs commands in order, so by this one it knows that the chat is hidden.
  await editor.command("Sidekeep: Rename Session…");
  await editor.enter("The session's title", "Questions");
  hidden.open();
  assert.deepEqual(await editor.notified("command:workbench.action.quit", "Open Chat"), { links: 0 });
  await editor.inChat();
  await editor.sees(".question", "echo [go]");
  await editor.command("Sidekeep: Answer Approval…");
  await editor.choose("Run this command?", "Deny");
  await editor.sees(".step .detail", "denied");
  await editor.answered("No, then.");
  await project.configure();
});

step("the agent edits on top of unsaved text, and the file then saves without a conflict", async () => {
  await editor.openFile("notes.md");
  await editor.page.keyboard.press("Control+End");
  await editor.page.keyboard.insertText("Unsaved 🌡 words");
  await editor.page.locator(".tab.active.dirty").waitFor();
  model.replies.push([call("edit", { path: "notes.md", old: "words", new: "thoughts" })], ["Edited."]);
  await editor.say("Edit my notes");
  await editor.page.locator(".view-line", { hasText: "thoughts" }).waitFor();
  await editor.answered("Edited.");
  assert.equal(await project.read("notes.md"), "Mind the gap\nUnsaved 🌡 thoughts");
  await editor.page.locator(".tab.active.dirty").waitFor({ state: "detached" });
  await editor.openFile("notes.md");
  await editor.page.keyboard.press("Control+End");
  await editor.page.keyboard.insertText("!");
  await editor.page.keyboard.press("Control+s");
  await until("it is saved", async () => (await project.read("notes.md")).endsWith("thoughts!"));
});

step("hostile Markdown stays text", async () => {
  await editor.newSession();
  const away = "http://localhost:9/away";
  const hostile = [
    `<img src="${away}" onerror="document.title='taken'"><script>document.title='taken'</script>`,
    `![pixel](${away}.png) <iframe src="${away}"></iframe> <style>body{display:none}</style>`,
    "[run](command:workbench.action.terminal.new) [js](javascript:alert(1)) [app](vscode://settings)",
    "[outside](../home/config.toml) [docs](https://example.com/docs)",
    "```html\n</code></pre><b>bold</b>\n```",
    `${"> ".repeat(5000)}deep`,
    "The end.",
  ];
  model.replies.push([call("read", { path: "<b>[x](command:x)</b>" })], [hostile.join("\n\n")]);
  await editor.say("<b>Be</b> hostile");
  await editor.answered("The end.");
  await tap(editor.chat.locator(".step summary"));
  await editor.sees(".step pre", "<b>[x](command:x)</b>");
  await editor.sees(".answer", hostile[0]);
  await editor.sees(".code", "</code></pre><b>bold</b>");
  assert.equal(await editor.chat.locator(".rows :is(img, script, iframe, style, b)").count(), 0);
  const links = await editor.chat.locator("a[href]").evaluateAll((all) => all.map(({ href }) => href));
  assert.deepEqual(
    links.filter((href) => !href.startsWith(away)),
    ["https://example.com/docs"],
  );
  assert.deepEqual(
    editor.strayRequests.filter((url) => url.startsWith(away)),
    [],
  );
  await tap(editor.chat.getByRole("link", { name: "outside" }));
  await editor.notified("is outside the workspace");
  await assert.rejects(
    editor.input.evaluate((input) => (input.parentElement.innerHTML = "<b>")),
    /TrustedHTML/,
  );
});

step("10,000 events leave a small page, and earlier ones come on scrolling up", async (context) => {
  await editor.newSession();
  // A call to a tool that does not exist is the quickest pair of events to make.
  const [replies, callsEach] = [100, 50];
  for (let reply = 1; reply <= replies; reply++) {
    const calls = Array.from({ length: callsEach }, (_, n) => call("probe", { name: `none-${reply}-${n}` }));
    model.replies.push([`Round ${reply}.`, ...calls]);
  }
  model.replies.push(["All rounds are done."]);
  await editor.say("Go round");
  // Each wait has a deadline of its own, so a slow machine only has to keep moving.
  for (let left = replies; left >= 0; left -= 10) {
    await until(`${left} replies are left`, () => model.replies.length <= left);
  }
  await editor.answered("All rounds are done.");
  const { sequence } = await project.latest();
  const rows = editor.chat.locator(".rows > *");
  context.diagnostic(`${sequence} events, ${await rows.count()} rows`);
  assert.ok(sequence > 10_000);
  assert.ok((await rows.count()) < 500);

  const shown = () => editor.chat.locator(".step:has(.detail) .subject").allTextContents();
  const before = await shown();
  await editor.chat.locator(".scroller").evaluate((scroller) => scroller.scrollTo(0, 0));
  await until("earlier rounds come", async () => (await shown()).length > before.length);
  const steps = await shown();
  const name = (_, n) => `none-${1 + Math.floor(n / callsEach)}-${n % callsEach}`;
  assert.deepEqual(steps, Array.from({ length: replies * callsEach }, name).slice(-steps.length));
});

step("a background command is listed, and stopped", async () => {
  await project.configure('[permissions]\nshell = "allow"');
  await editor.newSession();
  model.replies.push([call("shell", { command: "sleep 600", background: true })], ["It runs."]);
  await editor.say("Start the server");
  await editor.answered("It runs.");
  await editor.sees(".strip", "sleep 600");
  await editor.press("Stop this command");
  await editor.chat.locator(".strip").waitFor({ state: "detached" });
  const { sessionId } = await project.latest();
  assert.deepEqual((await project.ask("state", { sessionId })).state.background, []);
});

step("changes to several files open in one diff editor", async () => {
  const write = (path) => call("write", { path, content: `All about ${path}\n` });
  model.replies.push([write("one.txt"), write("two.txt")], ["Both are written."]);
  await editor.say("Write two files");
  await editor.sees(".foot", "Review 2 changed files");
  await editor.command("Sidekeep: Show All Changes as a Diff");
  for (const name of ["one.txt", "two.txt"]) {
    await editor.page.locator(".multiDiffEntry .view-line", { hasText: `All about ${name}` }).waitFor();
  }
});

step("in a window with two folders, each has its own sessions and files", async () => {
  await editor.visit({ workspace: await project.addNeighbour("other") });
  await editor.answered("Both are written.");

  await editor.press("temperature");
  await editor.choose("The folder to work in", "other");
  await editor.sees(".setting", "other");
  await editor.chat.locator(".welcome:not(:has(.session))").waitFor();
  model.replies.push([call("write", { path: "here.txt", content: "Here\n" })], ["It is here."]);
  await editor.say("Leave a mark");
  await editor.answered("It is here.");
  assert.equal(await project.read("../other/here.txt"), "Here\n");

  await editor.press("other");
  await editor.choose("The folder to work in", "temperature");
  await editor.answered("Both are written.");
});
