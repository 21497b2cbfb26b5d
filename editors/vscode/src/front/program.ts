// Runs the `sidekeep` program.

import { type ChildProcessWithoutNullStreams, execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { homedir } from "node:os";
import { promisify } from "node:util";
import * as vscode from "vscode";
import { Obstacle } from "./problem";

function program(): string {
  const path = vscode.workspace.getConfiguration("sidekeep").get("path", "").trim() || "sidekeep";
  return path.replace(/^~(?=\/)/, homedir);
}

/** It starts in the home folder, so a relative path can never name a program that a project supplies. */
export async function launchFront(): Promise<ChildProcessWithoutNullStreams> {
  const child = spawn(program(), ["lsp", "--stdio"], { cwd: homedir() });
  await once(child, "spawn").catch((error: unknown) => {
    const { code } = error as NodeJS.ErrnoException;
    const cause = code === "ENOENT" ? "was not found" : `could not be run (${code ?? String(error)})`;
    throw new Obstacle({
      title: "Sidekeep's program is missing",
      message:
        `\`${program()}\` ${cause}. Install it with \`cargo install --locked --path server\` in ` +
        "Sidekeep's source folder, or set its path.",
      remedies: [
        { label: "Set the path", action: "openSettings" },
        { label: "Try again", action: "restart" },
      ],
    });
  });
  return child;
}

/** The user's config.toml, which is written first if there is none. */
export async function configFile(): Promise<vscode.Uri> {
  const { stdout } = await promisify(execFile)(program(), ["init"], { cwd: homedir() });
  const path = /\/.*config\.toml/.exec(stdout)?.[0];
  if (!path) throw new Error(`sidekeep init named no file: ${stdout}`);
  return vscode.Uri.file(path);
}
