// Browses a session's events, the newest first. The service does the searching.

import * as vscode from "vscode";
import { coalesce } from "../coalesce";
import type { Event } from "../protocol";
import type { Session } from "../session/session";
import { eventUri } from "../views/documents";
import { firstLine } from "../wording";
import { type Choice, complain, inertChoice } from "./dialogs";

const PAGE = 200;
const FORK = { iconPath: new vscode.ThemeIcon("repo-forked"), tooltip: "Fork from here" };
const REVERT = { iconPath: new vscode.ThemeIcon("discard"), tooltip: "Revert to here" };
const EARLIER: Choice<undefined> = { value: undefined, label: "Earlier events…", alwaysShow: true };

function choice(event: Event, gist = ""): Choice<Event> {
  const label = `${event.sequence}  ${event.event_type}`;
  const description = `${new Date(event.timestamp).toLocaleTimeString()}  ${firstLine(gist)}`;
  return inertChoice({ value: event, label, description, alwaysShow: true, buttons: [FORK, REVERT] });
}

export function browseEvents({ front, id: sessionId }: Session, filter: string): void {
  const picker = vscode.window.createQuickPick<Choice<Event | undefined>>();
  picker.placeholder = "Search this session's events";
  picker.value = filter;
  picker.keepScrollPosition = true;
  let found: Choice<Event>[] = [];

  const load = async (earlier: boolean): Promise<void> => {
    const grep = picker.value;
    const beforeSequence = earlier ? found.at(-1)?.value.sequence : undefined;
    picker.busy = true;
    const query = { sessionId, grep: grep || undefined, beforeSequence, newestFirst: true, limit: PAGE };
    const page = await front.call("events", { ...query, gists: true }).finally(() => (picker.busy = false));
    if (grep !== picker.value) return;
    const choices = page.events.map((event, index) => choice(event, page.gists?.[index]?.text));
    found = earlier ? [...found, ...choices] : choices;
    picker.items = page.hasMore ? [...found, EARLIER] : found;
    picker.activeItems = choices.slice(0, 1);
  };
  const search = coalesce(() => load(false).catch((error: unknown) => void complain(error)), 150);

  picker.onDidChangeValue(search);
  picker.onDidAccept(async () => {
    const [chosen] = picker.activeItems;
    if (chosen === EARLIER) await load(true).catch(complain);
    if (!chosen?.value) return;
    picker.hide();
    await vscode.window.showTextDocument(eventUri(sessionId, chosen.value.event_id, chosen.value.sequence));
  });
  picker.onDidTriggerItemButton(async ({ item, button }) => {
    picker.hide();
    const command = button === FORK ? "sidekeep.fork" : "sidekeep.revert";
    await vscode.commands.executeCommand(command, { sequence: item.value?.sequence });
  });
  picker.onDidHide(() => picker.dispose());
  picker.show();
  search();
}
