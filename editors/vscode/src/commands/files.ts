// Looking at files and at what the agent did to them.

import { basename } from "node:path";
import * as vscode from "vscode";
import type { Session } from "../session/session";
import { changedFiles } from "../views/changes";
import { versionUri } from "../views/documents";
import { titleOf } from "../wording";
import type { Commands } from "./command";
import { tell } from "./dialogs";

export async function showDiff(session: Session, turnId?: string, path?: string): Promise<void> {
  const files = await changedFiles(session, turnId, path);
  const sides = files.map((file) => [
    session.front.root.uri(file.path),
    versionUri(file.path, file.before),
    versionUri(file.path, file.after),
  ]);
  const [only] = files;
  if (!only) {
    tell(`This ${turnId ? "turn" : "session"} has changed no files.`);
  } else if (files.length === 1) {
    const title = `${basename(only.path)} (Sidekeep's changes)`;
    await vscode.commands.executeCommand("vscode.diff", ...(sides[0]?.slice(1) ?? []), title);
  } else {
    await vscode.commands.executeCommand("vscode.changes", `Sidekeep: ${titleOf(session.state)}`, sides);
  }
}

export const fileCommands: Commands = {
  /** A model can write any path in a link, so only the workspace's files open. */
  async openFile({ workbench }, { path = "", line }) {
    const { root } = await workbench.front();
    const uri = root.uri(path);
    if (!root.holds(uri)) throw new Error(`${path} is outside the workspace, so it was not opened.`);
    const { type } = await vscode.workspace.fs.stat(uri).then(undefined, () => {
      throw new Error(`There is no file ${path} in the workspace.`);
    });
    const selection = line ? new vscode.Range(line - 1, 0, line - 1, 0) : undefined;
    if (type & vscode.FileType.Directory) await vscode.commands.executeCommand("revealInExplorer", uri);
    else await vscode.commands.executeCommand("vscode.open", uri, { selection });
  },
};
