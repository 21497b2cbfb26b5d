// Finds and runs the `sidekeep` program.

import { type ChildProcessWithoutNullStreams, execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { homedir } from "node:os";
import { promisify } from "node:util";
import * as vscode from "vscode";
import { copyOfBundled } from "../setup/bundled";
import { Obstacle } from "./problem";

let extension: vscode.ExtensionContext | undefined;
/** Once found it is remembered, since a window goes on running after an update has deleted its extension. */
let bundled: string | undefined;

export function lookForProgramIn(context: vscode.ExtensionContext): void {
  extension = context;
}

/** Gives the program that the person has named, else the extension's own, else the one on the PATH. */
async function program(): Promise<string> {
  const named = vscode.workspace.getConfiguration("sidekeep").get("path", "").trim();
  if (named) return named.replace(/^~(?=\/)/, homedir);
  try {
    bundled = (extension && (await copyOfBundled(extension))) ?? bundled;
  } catch (error) {
    throw missing(`The program that came with the extension could not be copied (${String(error)}).`);
  }
  return bundled ?? "sidekeep";
}

function missing(message: string): Obstacle {
  return new Obstacle({
    title: "Sidekeep's program is missing",
    message,
    remedies: [
      { label: "Set the path", action: "openSettings" },
      { label: "Try again", action: "restart" },
    ],
  });
}

/** It starts in the home folder, so a relative path can never name a program that a project supplies. */
export async function launchFront(): Promise<ChildProcessWithoutNullStreams> {
  const path = await program();
  const child = spawn(path, ["lsp", "--stdio"], { cwd: homedir() });
  await once(child, "spawn").catch((error: unknown) => {
    const { code } = error as NodeJS.ErrnoException;
    const cause = code === "ENOENT" ? "was not found" : `could not be run (${code ?? String(error)})`;
    const remedy =
      process.platform === "win32"
        ? "On Windows, Sidekeep runs in WSL: open the folder there, and install the `.vsix` for Linux."
        : "Install the `.vsix` for your platform, which has the program inside, or set its path.";
    throw missing(`\`${path}\` ${cause}. ${remedy}`);
  });
  return child;
}

/** Gives what it prints, or throws what it complains of. Secrets go in `input`, since anyone can list arguments. */
export async function runProgram(args: string[], input = "", signal?: AbortSignal): Promise<string> {
  const running = promisify(execFile)(await program(), args, { cwd: homedir(), signal });
  running.child.stdin?.on("error", () => undefined).end(input);
  try {
    return (await running).stdout;
  } catch (error) {
    const { stderr } = error as { stderr?: string };
    throw stderr ? new Error(stderr.replace(/^error: /, "").trim()) : error;
  }
}

/** The user's config.toml, which is written first if there is none. */
export async function configFile(): Promise<vscode.Uri> {
  const said = await runProgram(["init"]);
  const path = /\/.*config\.toml/.exec(said)?.[0];
  if (!path) throw new Error(`sidekeep init named no file: ${said}`);
  return vscode.Uri.file(path);
}
