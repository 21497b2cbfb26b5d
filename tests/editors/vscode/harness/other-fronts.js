// Reads a project's latest session through each front but VS Code, as a person would see it there.
// Every reader gives the steps' headlines, their cautions, and the labels of the points to revert to.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { Editor as AcpEditor } from "../../acp/editor.js";
import { BINARY, execute, REPOSITORY, until } from "./project.js";

const NEOVIM = process.env.SIDEKEEP_NEOVIM ?? "nvim";

/** The first group of each match. */
function all(text, pattern) {
  return [...text.matchAll(pattern)].map((match) => match[1]);
}

/** A row of a list has the label first, and then its age and the like. */
function label(row) {
  return row.trim().split(/ · | {2}/)[0];
}

/** Steps begin with one of `marks`. Where a question is drawn too, it has the command and the cautions. */
function readText(text, marks) {
  const rows = text.replaceAll(/^\? Run this command\?\n {2}\$ /gm, "● Run ");
  return {
    steps: all(rows, new RegExp(`^[${marks}] (.+)`, "gm")).map(label),
    cautions: all(rows, /^ {2}! (.+)/gm),
  };
}

/** The rows of a list that is written out, each of which begins with its command. */
function listed(text) {
  return all(text, /^\W*\/(?:revert|history|unrevert)\b.*? · (.+)/gm).map(label);
}

export async function terminal(project) {
  const attach = project.sidekeep("attach");
  attach.child.stdin.end("/revert\n");
  const { stdout } = await attach;
  return { ...readText(stdout, "●"), points: listed(stdout) };
}

export async function acp(project) {
  const editor = new AcpEditor(project);
  try {
    await editor.request("initialize", { protocolVersion: 1 });
    await editor.load((await project.latest()).sessionId);
    await editor.say("/revert");
    const texts = editor.calls.flatMap(({ content = [] }) => content.map((part) => part.content?.text));
    return {
      steps: editor.calls.map(({ title }) => title),
      cautions: all(texts.join("\n"), /^\*\*⚠ (.+)\*\*$/gm),
      points: listed(editor.text()),
    };
  } finally {
    await editor.kill();
  }
}

export async function standardLsp(project) {
  const server = spawn(BINARY, ["lsp"], { cwd: project.folder, env: project.environment });
  const exited = once(server, "exit");
  let heard = "";
  server.stdout.setEncoding("utf8").on("data", (chunk) => (heard += chunk));
  const send = (message) => {
    const body = JSON.stringify({ jsonrpc: "2.0", ...message });
    server.stdin.write(`Content-Length: ${Buffer.byteLength(body)}\r\n\r\n${body}`);
  };
  const page = async (name) => {
    heard = "";
    send({ id: name, method: "workspace/executeCommand", params: { command: `sidekeep.${name}` } });
    const shown = /"window\/showDocument","params":\{"uri":"([^"]+)"/;
    return readFile(new URL(await until(`the ${name} opens`, () => shown.exec(heard)?.[1])), "utf8");
  };
  try {
    send({
      id: 1,
      method: "initialize",
      params: { capabilities: { window: { showDocument: { support: true } } } },
    });
    await until("the server has started", () => heard.includes('"capabilities"'));
    send({ method: "initialized", params: {} });
    const shown = readText(await page("transcript"), "●");
    return { ...shown, points: all(await page("history"), /^- (.+)/gm).map(label) };
  } finally {
    server.kill();
    await exited;
  }
}

export async function neovim(project) {
  const script = join(REPOSITORY, "tests/editors/neovim/harness/read.lua");
  const env = { ...project.environment, PATH: `${join(project.scratch, "bin")}:${project.environment.PATH}` };
  const args = ["--clean", "-l", script, join(REPOSITORY, "editors/neovim")];
  const { transcript, points } = JSON.parse(
    (await execute(NEOVIM, args, { cwd: project.folder, env })).stdout,
  );
  // A note can have the mark of a step, but stands alone, while each of these steps has a detail.
  const rows = transcript.replaceAll(/^■ [^·\n]+$/gm, "");
  return { ...readText(rows, "●■✗"), points: points.map(label) };
}
