// What may follow `@` or a leading `/` in the composer.

import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { basename, dirname } from "node:path";
import { promisify } from "node:util";
import * as vscode from "vscode";
import type { Front } from "../front/front";
import type { Root } from "../front/root";
import type { Completion } from "./messages";

const SHOWN = 30;
const SEARCHED = 2000;
const LISTED_BYTES = 64 << 20;
const LISTING_KEPT_MS = 3000;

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
  const openNames = vscode.workspace.textDocuments
    .filter(({ uri }) => uri.scheme === "file" && front.root.holds(uri))
    .map(({ uri }) => front.root.name(uri));
  const foundNames = await knownToGit(front.root).catch(() => search(front.root, folder, query, cancel));
  const rank = (name: string): number =>
    name.length -
    (basename(name).toLowerCase().startsWith(query) ? 2000 : 0) -
    (openNames.includes(name) ? 1000 : 0);
  return [...new Set([...openNames, ...foundNames])]
    .filter((name) => name.toLowerCase().includes(query))
    .map((name) => ({ name, rank: rank(name) }))
    .sort((a, b) => a.rank - b.rank)
    .slice(0, SHOWN)
    .filter(({ name }) => existsSync(front.root.uri(name).fsPath))
    .map(({ name }) => ({ text: `@${name}`, detail: dirname(name).replace(/^\.$/, "") }));
}

let listing: { root: Root; until: number; names: Promise<string[]> } | undefined;

/** The editor's search for extensions does not read `.gitignore`. The keys of one word share a listing. */
function knownToGit(root: Root): Promise<string[]> {
  const list = async (...which: string[]): Promise<string[]> => {
    const options = { cwd: root.uri(".").fsPath, maxBuffer: LISTED_BYTES };
    const listed = await promisify(execFile)(
      "git",
      ["-c", "core.fsmonitor=", "ls-files", "-z", ...which],
      options,
    );
    return listed.stdout.split("\0").filter(Boolean);
  };
  if (listing?.root !== root || listing.until < Date.now()) {
    const lists = Promise.all([list("--recurse-submodules"), list("--others", "--exclude-standard")]);
    listing = { root, until: Date.now() + LISTING_KEPT_MS, names: lists.then((both) => both.flat()) };
  }
  return listing.names;
}

async function search(
  root: Root,
  folder: vscode.WorkspaceFolder,
  query: string,
  cancel: vscode.CancellationToken,
): Promise<string[]> {
  const pattern = new vscode.RelativePattern(folder, `**/*${anyCase(query.split("/").pop() ?? "")}*`);
  const found = await vscode.workspace.findFiles(pattern, excluded(folder), SEARCHED, cancel);
  return found.map((uri) => root.name(uri));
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
