// What the window, the model and the service were doing when a test failed, so that its log is enough.

import { readdir, readFile } from "node:fs/promises";
import { join } from "node:path";

const PATIENCE = { timeout: 10_000 };
const CHARACTERS_SHOWN = 2000;

/** Runs in a page. */
function focused(body) {
  const { activeElement } = body.ownerDocument;
  return `${activeElement.localName}.${activeElement.className} (has focus: ${body.ownerDocument.hasFocus()})`;
}

async function logs(folder, ending) {
  const entries = await readdir(folder, { recursive: true, withFileTypes: true });
  const files = entries.filter(({ name }) => name.endsWith(ending));
  return (
    await Promise.all(files.map(({ parentPath, name }) => readFile(join(parentPath, name), "utf8")))
  ).join("");
}

async function lastEvents(project) {
  const { sessionId, status, detail = "" } = await project.latest();
  const { events } = await project.ask("events", { sessionId, newestFirst: true, limit: 10 });
  const line = ({ sequence, event_type, payload }) =>
    `${sequence} ${event_type} ${JSON.stringify(payload)}`.slice(0, 180);
  return [...events.reverse().map(line), `${status} ${detail}`].join("\n");
}

export async function diagnose(editor, picture) {
  const { page, project } = editor;
  const { model, scratch } = project;
  const shown = (selector) => async () =>
    (await page.locator(`${selector}:visible`).allInnerTexts()).join(" | ").replaceAll("\n", " · ");
  const parts = {
    picture: () => page.screenshot({ path: picture, ...PATIENCE }).then(() => picture),
    "focus in the window": () => page.locator("body").evaluate(focused, null, PATIENCE),
    "focus in the chat": () => editor.chat.locator("body").evaluate(focused, null, PATIENCE),
    "quick input": shown(".quick-input-widget"),
    "typed there": () => page.locator(".quick-input-box input").inputValue(PATIENCE),
    "dialogs and messages": shown(":is(.monaco-dialog-box, .notification-list-item)"),
    "active tab": shown(".tab.active"),
    "its text": shown(".view-lines"),
    views: shown(".sidebar .pane"),
    "status bar": shown(".statusbar"),
    chat: async () => (await editor.chat.locator("body").innerText(PATIENCE)).replace(/\n+/g, " · "),
    input: () => editor.chat.locator("textarea").inputValue(PATIENCE),
    "unused replies": () => JSON.stringify({ root: model.replies, child: model.childReplies }),
    "latest session": () => lastEvents(project),
    "errors in the page": () => editor.pageErrors.join("\n"),
    "extension's log": () => logs(join(scratch, "data/logs"), "Sidekeep.log"),
    "service's log": () => logs(join(scratch, "home"), "service.log"),
    "code-server's log": () => editor.serverLog,
  };
  const report = async ([name, read]) => {
    const text = await Promise.resolve()
      .then(read)
      .catch((error) => `unknown (${error.message.split("\n", 1)[0]})`);
    return `[${name}] ${text.trim().slice(-CHARACTERS_SHOWN)}`;
  };
  return (await Promise.all(Object.entries(parts).map(report))).join("\n");
}
