// Tells a person on Linux what to install for the sandbox, before the first command has to ask for want of it.

import { access, constants, readFile } from "node:fs/promises";
import { join } from "node:path";
import * as vscode from "vscode";
import type { Chat } from "../chat/chat";

const SILENCED = "bubblewrap is not wanted";
/** Each family of systems, by the names that /etc/os-release gives it. */
const INSTALLERS: [RegExp, string][] = [
  [/debian|ubuntu/, "apt install"],
  [/fedora|rhel|centos/, "dnf install"],
  [/suse/, "zypper install"],
  [/arch/, "pacman -S"],
];

/** It waits until the chat is first opened, so a window that does not use Sidekeep hears nothing. */
export function offerBubblewrap(chat: Chat, memory: vscode.Memento): vscode.Disposable {
  const listening = chat.onVisibility(() => {
    listening.dispose();
    if (process.platform === "linux" && !memory.get(SILENCED)) void adviseIfMissing(memory);
  });
  return listening;
}

async function adviseIfMissing(memory: vscode.Memento): Promise<void> {
  if (await isInstalled()) return;
  const command = await installCommand();
  const answer = await vscode.window.showWarningMessage(
    `Install bubblewrap for Sidekeep's sandbox${command ? `: ${command}` : ", from your system's packages"}. ` +
      "Until then, the agent has to ask before it runs commands.",
    ...(command ? ["Copy the command"] : []),
    "Don't show again",
  );
  if (answer === "Don't show again") await memory.update(SILENCED, true);
  else if (answer && command) await vscode.env.clipboard.writeText(command);
}

async function isInstalled(): Promise<boolean> {
  const folders = `${process.env.PATH ?? ""}:/usr/local/bin:/usr/bin:/bin`.split(":");
  const tries = await Promise.allSettled(
    folders.map((folder) => access(join(folder, "bwrap"), constants.X_OK)),
  );
  return tries.some(({ status }) => status === "fulfilled");
}

async function installCommand(): Promise<string | undefined> {
  const release = await readFile("/etc/os-release", "utf8").catch(() => "");
  const names = release.match(/^ID(_LIKE)?=.*/gm)?.join(" ") ?? "";
  const installer = INSTALLERS.find(([family]) => family.test(names))?.[1];
  return installer && `sudo ${installer} bubblewrap`;
}
