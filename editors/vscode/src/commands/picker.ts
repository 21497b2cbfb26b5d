// The list for a command's choices. That of the sessions also finds what was said and done in them.

import * as vscode from "vscode";
import { coalesce } from "../coalesce";
import type { Front } from "../front/front";
import type { Choice as Option, Choices, SearchHit } from "../protocol";
import { ago, inert, visible } from "../wording";
import { type Choice, complain, confirm, inertChoice, pick } from "./dialogs";

const MORE: Choice<string> = { value: "", label: "More results…", alwaysShow: true };

/** Gives the command of the option that is chosen. */
export async function choose(front: Front, choices: Choices): Promise<string | undefined> {
  const { name, title, detail, options } = choices;
  if (choices.confirm) {
    const label = await confirm(title, visible(detail ?? ""), ...options.map(({ label }) => label));
    return options.find((option) => option.label === label)?.command;
  }
  if (name === "sessions")
    return pickOrSearch(front, `${title}: type to search all that is in them`, rowsOf(options));
  return pick(title, rowsOf(options), detail ?? undefined);
}

function rowsOf(options: Option[]): Choice<string>[] {
  return options.flatMap((option, index) => {
    const row = {
      value: option.command,
      label: "\u2003".repeat(option.depth ?? 0) + option.label,
      description: [option.current && "current", option.description].filter(Boolean).join(" · "),
      detail: option.detail?.replaceAll("\n", " · "),
    };
    if (!option.section || option.section === options[index - 1]?.section) return [row];
    return [{ value: "", label: option.section, kind: vscode.QuickPickItemKind.Separator }, row];
  });
}

function hitRow({ sessionId, position, title, label, snippet, time, archived }: SearchHit): Choice<string> {
  return {
    value: `/switch ${sessionId} ${position}`,
    label: `$(search) ${inert(snippet)}`,
    detail: inert([title, label, ago(time), archived && "archived"].filter(Boolean).join(" · ")),
    alwaysShow: true,
  };
}

function pickOrSearch(
  front: Front,
  placeholder: string,
  rows: Choice<string>[],
): Promise<string | undefined> {
  const picker = vscode.window.createQuickPick<Choice<string>>();
  const sessions = rows.map(inertChoice);
  let hits: Choice<string>[] = [];
  let cursor: string | undefined;

  const load = async (from: string | undefined): Promise<void> => {
    const text = picker.value;
    picker.busy = true;
    const searching = text.trim() ? front.call("search", { text, cursor: from }) : undefined;
    const page = await Promise.resolve(searching).finally(() => (picker.busy = false));
    if (text !== picker.value) return;
    const found = page?.hits.map(hitRow) ?? [];
    // An answer that comes late must not move what the person is about to take.
    const active = from ? found.slice(0, 1) : picker.activeItems.filter((row) => sessions.includes(row));
    hits = from ? [...hits, ...found] : found;
    cursor = page?.cursor ?? undefined;
    picker.items = [...sessions, ...hits, ...(cursor ? [MORE] : [])];
    if (active.length > 0) picker.activeItems = active;
  };

  Object.assign(picker, { placeholder, items: sessions, matchOnDescription: true, keepScrollPosition: true });
  // The sessions stay above the hits, and those in the order of time. The types do not name this option.
  Object.assign(picker, { sortByLabel: false });
  picker.onDidChangeValue(
    coalesce(() => load(undefined).catch((error: unknown) => void complain(error)), 100),
  );
  picker.show();
  return new Promise((resolve) => {
    picker.onDidAccept(() => {
      const [chosen] = picker.selectedItems;
      if (chosen === MORE) load(cursor).catch(complain);
      if (!chosen?.value) return;
      resolve(chosen.value);
      picker.hide();
    });
    picker.onDidHide(() => {
      resolve(undefined);
      picker.dispose();
    });
  });
}
