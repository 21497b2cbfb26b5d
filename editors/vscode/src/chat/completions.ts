// What may follow `@` or a leading `/` in the composer.

import { basename, dirname } from "node:path";
import * as vscode from "vscode";
import type { Front } from "../front/front";
import type { Completion } from "./messages";

const SHOWN = 30;
const SEARCHED = 2000;

export async function complete(
  front: Front,
  folder: vscode.WorkspaceFolder,
  word: string,
  cancel: vscode.CancellationToken,
): Promise<Completion[]> {
  const query = word.slice(1).toLowerCase();
  if (word.startsWith("/")) {
    const { commands, builtIn } = await front.call("commands", { front: "vscode" });
    const fits = (name: string): boolean => name.toLowerCase().startsWith(query);
    const own = commands.filter(({ name }) => fits(name));
    const offered = builtIn.flatMap(({ name, aliases = [], arguments: usage, description }) => {
      const spelling = [name, ...aliases].find(fits);
      // A person's own command of a name wins.
      if (!spelling || own.some((command) => command.name === spelling)) return [];
      return [{ text: `/${spelling}`, detail: description, isWhole: !usage || usage.startsWith("[") }];
    });
    return [...own.map(({ name, description }) => ({ text: `/${name}`, detail: description })), ...offered];
  }
  const open = vscode.workspace.textDocuments.map(({ uri }) => uri).filter(({ scheme }) => scheme === "file");
  const found = await vscode.workspace.findFiles(
    new vscode.RelativePattern(folder, `**/*${anyCase(query.split("/").pop() ?? "")}*`),
    excluded(folder),
    SEARCHED,
    cancel,
  );
  const [openNames, foundNames] = [open, found].map((uris) =>
    uris.filter((uri) => front.root.holds(uri)).map((uri) => front.root.name(uri)),
  ) as [string[], string[]];
  const rank = (name: string): number =>
    name.length -
    (basename(name).toLowerCase().startsWith(query) ? 2000 : 0) -
    (openNames.includes(name) ? 1000 : 0);
  return [...new Set([...openNames, ...foundNames])]
    .filter((name) => name.toLowerCase().includes(query))
    .sort((a, b) => rank(a) - rank(b))
    .slice(0, SHOWN)
    .map((name) => ({ text: `@${name}`, detail: dirname(name).replace(/^\.$/, "") }));
}

/** A glob for this text in either case. Anything that a glob might read as syntax matches any character. */
function anyCase(text: string): string {
  return text.replace(/./gu, (letter) =>
    /[a-z]/.test(letter) ? `[${letter}${letter.toUpperCase()}]` : /[\d._-]/.test(letter) ? letter : "?",
  );
}

/** What the editor's own search leaves out. A glob cannot nest its braces. */
function excluded(folder: vscode.WorkspaceFolder): string {
  const settings = vscode.workspace.getConfiguration(undefined, folder);
  const globs = { ...settings.get<object>("files.exclude"), ...settings.get<object>("search.exclude") };
  const active = Object.entries(globs).filter(([glob, on]) => on === true && !glob.includes("{"));
  return `{${active.map(([glob]) => glob).join(",")}}`;
}
