// Takes the pictures in docs/images, or in the folder given. Run scripts/test first, then this with Node,
// with ~/.cache/sidekeep/code-server/bin first on the PATH.

import { join } from "node:path";
import { Editor } from "./harness/editor.js";
import { call, gate } from "./harness/model.js";
import { Project, REPOSITORY } from "./harness/project.js";
import { delegate, finish, FIX } from "./harness/script.js";

const folder = process.argv[2] ?? join(REPOSITORY, "docs/images");
const project = await Project.create();
await project.install();
await project.configure('[permissions]\nshell = "allow"');
const editor = await Editor.start(project, { viewport: { width: 1180, height: 860 } });
const { model } = project;

async function shoot(name, theme) {
  await editor.page.emulateMedia({ colorScheme: theme });
  await editor.chat.locator(`body.vscode-${theme}`).waitFor();
  await editor.page.mouse.move(900, 700);
  await editor.page.screenshot({ path: join(folder, `vscode-${name}.png`), animations: "disabled" });
}

const ANSWER = `\`to_fahrenheit\` added **23** where the formula has **32** (\`temperature.py:5\`). Both tests pass.

\`\`\`python
assert to_fahrenheit(100) == 212  # was 203
\`\`\``;

try {
  await editor.open();
  const side = await editor.page.locator(".part.sidebar").boundingBox();
  await editor.page.mouse.move(side.x + side.width, 400);
  await editor.page.mouse.down();
  await editor.page.mouse.move(520, 400);
  await editor.page.mouse.up();

  const tests = call("shell", { command: "python3 -B -m unittest" });
  model.replies.push([tests, call("read", { path: "temperature.py" })], [FIX, tests], [ANSWER]);
  model.advice = {
    recap: "The Fahrenheit formula had two digits swapped. It is fixed, and the tests pass.",
    suggestion: "Add a test for the freezing point",
  };
  await editor.say("Fix the failing test");
  await editor.sees(".chip", model.advice.suggestion);
  await editor.press("Review 1 changed file");
  await editor.page.locator(".codelens-decoration a", { hasText: "Reject" }).waitFor();
  await editor.input.focus();
  await shoot("dark", "dark");

  await project.configure('[permissions]\nshell = "ask"');
  await editor.command("View: Close All Editors");
  await editor.openFile("test_temperature.py");
  await editor.newSession();
  const noted = gate();
  model.replies.push(["Here they are.", noted]);
  await editor.say("Draft the release notes");
  await editor.sees(".arriving", "Here they are.");
  await editor.newSession();
  noted.open();
  await editor.notified("Draft the release notes");
  const items = [
    { text: "Delegate the tests and the review", status: "done" },
    { text: "Check the types", status: "doing" },
    { text: "Sum up", status: "pending" },
  ];
  const reviewed = gate();
  model.replies.push(
    ["I will split this in two.", call("todo", { items }), delegate("Test the freezing point", "test_*.py")],
    [reviewed, delegate("Review the README", "README.md")],
    [call("shell", { command: "mypy --strict temperature.py" })],
  );
  model.childReplies.push([tests], [finish("The README matches the code")]);
  await editor.say("Get this ready for a release");
  await editor.sees(".blocked", "Test the freezing point");
  reviewed.open();
  await editor.sees(".question", "mypy");
  await (await editor.view("Subsessions")).getByRole("treeitem").filter({ hasText: "done" }).waitFor();
  await shoot("light", "light");
} finally {
  await editor.stop();
  await project.remove();
}
