// Runs a line such as `/revert 12`. Sidekeep decides what it does, and this shows what comes back.

import { homedir } from "node:os";
import * as vscode from "vscode";
import type { CommandResult, Delivery, FrontAction, Item } from "../protocol";
import { textUri } from "../views/documents";
import { headline, inert, TRUST_OFFER } from "../wording";
import type { Parts } from "./command";
import { complain, tell } from "./dialogs";
import { browseEvents } from "./events";
import { showDiff } from "./files";
import { choose } from "./picker";
import { beginReview, saveBeforeRejecting } from "./review";
import { chooseFolder } from "./sessions";

export interface Manner {
  /** The session of a row. The default is the one on show. */
  sessionId?: string;
  /** The key with which a person sent the line from the composer. */
  typedWith?: Delivery;
  /** A text that the command gives goes to the clipboard, and this says so. */
  whenCopied?: string;
}

export async function runLine(parts: Parts, text: string, manner: Manner = {}): Promise<void> {
  await showResult(parts, await request(parts, text, manner), manner);
}

export async function request(parts: Parts, text: string, manner: Manner): Promise<CommandResult> {
  const { workbench } = parts;
  const front = await workbench.front();
  const rejected = /^\s*\/reject\s+(\S.*)/.exec(text)?.[1]?.trim();
  if (rejected) await saveBeforeRejecting(parts, rejected);
  const sessionId = manner.sessionId ?? workbench.session?.id;
  return front.call("runCommand", {
    sessionId,
    text,
    front: "vscode",
    typed: manner.typedWith !== undefined,
  });
}

export async function showResult(parts: Parts, result: CommandResult, manner: Manner): Promise<void> {
  const { workbench, chat, views } = parts;
  const { sessionId, position, items = [], compose, returned, returnedAttachments, choices, action } = result;
  if (sessionId) await chat.show(sessionId, position ?? undefined);
  if (chat.visible) chat.showNotes(items);
  else for (const item of items) announce(parts, item).catch(complain);
  if (compose != null) await chat.compose({ text: compose });
  if (returned || returnedAttachments)
    await chat.compose({ text: returned ?? undefined, attachments: returnedAttachments, goesFirst: true });
  views.refresh();
  const chosen = choices && (await choose(await workbench.front(), choices));
  if (chosen) await runLine(parts, chosen, { ...manner, typedWith: undefined });
  if (chosen && choices.name === "trust") {
    const { warnings } = await workbench.front();
    for (const warning of warnings) if (warning.includes(TRUST_OFFER)) warnings.delete(warning);
    chat.update();
  }
  if (action) await perform(parts, action, manner);
}

async function announce(parts: Parts, item: Item): Promise<void> {
  const words = [headline(item), ...[...(item.cautions ?? []), ...(item.body ?? [])].map(({ text }) => text)];
  const buttons = (item.actions ?? []).map(({ label, command }) => ({ title: label, command }));
  const pressed = await vscode.window.showInformationMessage(inert(words.join("\n")), ...buttons);
  if (pressed) await runLine(parts, pressed.command);
}

async function perform(parts: Parts, action: FrontAction, manner: Manner): Promise<unknown> {
  const { workbench, chat } = parts;
  switch (action.kind) {
    case "send":
      return chat.submit(action.text ?? undefined, action.delivery ?? manner.typedWith ?? "steer");
    case "answer":
      // Nobody answers a question that they cannot see.
      return chat.visible ? chat.answer(action) : chat.compose();
    case "new_session":
      return manner.sessionId ? workbench.leave(manner.sessionId) : chat.show(undefined);
    case "attach_image":
      return chat.compose({
        attachments: [{ kind: "image", path: action.path.replace(/^~(?=\/)/, homedir) }],
      });
    case "drop_attachments":
      return chat.compose({ dropsAttachments: true });
    case "show_diff":
      return showDiff(await workbench.shown(), action.turnId ?? undefined);
    case "show_review":
      await workbench.show(action.sessionId);
      return beginReview(parts);
    case "show_events":
      browseEvents(await workbench.shown(), action.filter ?? "");
      return;
    case "show_tree":
      return vscode.commands.executeCommand("sidekeep.subsessions.focus");
    case "show_transcript":
      return chat.show(action.sessionId);
    case "show_text":
      if (!manner.whenCopied) return vscode.window.showTextDocument(textUri(action.name, action.text));
      await vscode.env.clipboard.writeText(action.text);
      tell(manner.whenCopied);
      return;
    case "show_help":
      return vscode.window.showTextDocument(textUri("Sidekeep's commands.txt", action.text));
    case "choose_folder":
      return chooseFolder(workbench, action.name ?? undefined);
    case "quit":
      return;
  }
}
