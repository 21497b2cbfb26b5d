// Helps a person to a model: a provider, its address, a key and a model's name.
//
// It only asks. `sidekeep setup model` knows the providers, checks the answers, and stores the key where a turn
// can still read it after the window has closed.

import * as vscode from "vscode";
import type { Commands } from "../commands/command";
import { type Choice, inertChoice, tell } from "../commands/dialogs";
import { runProgram } from "../front/program";
import { inert, sentence } from "../wording";

interface Offer {
  name: string;
  kind: "hosted" | "local" | "other";
  url: string;
  hasKey: boolean;
  defaultModel: string | null;
}

interface Answers {
  url: string;
  key: string;
}

const TITLE = "Set up a model";
const SECTIONS = { hosted: "With an API key", local: "On this machine", other: "Elsewhere" };

export const modelCommands: Commands = {
  async setUpModel({ workbench, chat }) {
    // This refuses in a folder that is not trusted, where no process may start.
    await workbench.front();
    const name = await setUpModel();
    if (!name) return;
    await workbench.reconnect();
    tell(`${name} has answered, and new sessions will use it.`);
    await chat.compose();
  },
};

/** Gives the model's full name once it is saved, or `undefined` if the person gives up. */
async function setUpModel(): Promise<string | undefined> {
  const { providers } = JSON.parse(await runProgram(["setup", "model", "--choices"])) as {
    providers: Offer[];
  };
  const offer = await choose("Where does your model run?", providers.flatMap(offerRows));
  if (!offer) return undefined;
  let answers: Answers | undefined = { url: offer.url, key: "" };
  while ((answers = await askForAccess(offer, answers))) {
    try {
      const listing = await attempt(
        `Asking ${offer.name} for its models`,
        [offer.name, "--choices"],
        answers,
      );
      const model = await chooseModel(offer, (JSON.parse(listing) as { models: string[] }).models);
      if (!model) return undefined;
      const name = `${offer.name}/${model}`;
      await attempt(`Checking that ${name} answers`, [name], answers);
      return name;
    } catch (error) {
      if (!(error instanceof Error) || error.name === "AbortError") return undefined;
      const options = { modal: true, detail: inert(sentence(error.message)) };
      if (!(await vscode.window.showErrorMessage("That did not work", options, "Try again")))
        return undefined;
    }
  }
  return undefined;
}

function offerRows(offer: Offer, index: number, all: Offer[]): Choice<Offer>[] {
  const isNew = offer.kind === "other" && !offer.url;
  const row = {
    value: offer,
    label: isNew ? "Another server…" : offer.name,
    description: isNew
      ? "one that speaks OpenAI's chat API"
      : [URL.canParse(offer.url) && new URL(offer.url).host, offer.hasKey && "has a key"]
          .filter(Boolean)
          .join(" · "),
  };
  if (offer.kind === all[index - 1]?.kind) return [row];
  return [{ value: offer, label: SECTIONS[offer.kind], kind: vscode.QuickPickItemKind.Separator }, row];
}

async function askForAccess(offer: Offer, earlier: Answers): Promise<Answers | undefined> {
  const url =
    offer.kind === "hosted" && offer.url
      ? offer.url
      : await ask({
          prompt:
            offer.kind === "local"
              ? `The address of ${offer.name}, which must be running.`
              : "The server's address.",
          value: earlier.url,
          placeHolder: "https://",
          validateInput: (text) =>
            /^\s*https?:/.test(text) && URL.canParse(text) ? undefined : "It begins with http:// or https://",
        });
  if (url === undefined) return undefined;
  if (offer.kind === "local") return { url, key: "" };

  const keepsKey = offer.hasKey && url === offer.url;
  const isNeeded = offer.kind === "hosted" && !keepsKey;
  const key = await ask({
    prompt: `The API key for ${inert(new URL(url).host)}. It is kept in a file that only you can read, out of the agent's sight.`,
    placeHolder: isNeeded
      ? "Paste the key"
      : `Leave this empty ${keepsKey ? "to keep your key" : "if it needs no key"}`,
    password: true,
    validateInput: (text) => (isNeeded && !text.trim() ? `${offer.name} needs a key.` : undefined),
  });
  return key === undefined ? undefined : { url, key };
}

async function chooseModel({ defaultModel }: Offer, listed: string[]): Promise<string | undefined> {
  const names = new Set(defaultModel ? [defaultModel, ...listed] : listed);
  const rows = [...names].map((name) => ({
    value: name,
    label: name,
    description: name === defaultModel ? "Sidekeep's default" : "",
  }));
  const another = { value: "", label: "Another name…", alwaysShow: true };
  const chosen =
    rows.length > 0
      ? await choose("Which model? It will be asked for one word, as a check", [...rows, another])
      : "";
  return chosen === "" ? ask({ prompt: "The model's name, as its server spells it." }) : chosen;
}

async function attempt(
  title: string,
  [name = "", ...flags]: string[],
  { url, key }: Answers,
): Promise<string> {
  const args = ["setup", "model", `--url=${url}`, ...(key ? ["--key-stdin"] : []), ...flags, "--", name];
  const options = {
    title: inert(`${title}…`),
    location: vscode.ProgressLocation.Notification,
    cancellable: true,
  };
  return vscode.window.withProgress(options, (_, cancelled) => {
    const abort = new AbortController();
    cancelled.onCancellationRequested(() => abort.abort());
    return runProgram(args, `${key}\n`, abort.signal);
  });
}

// The questions stay open while the person goes to a browser for the key.

async function choose<T>(placeHolder: string, rows: Choice<T>[]): Promise<T | undefined> {
  const options = { title: TITLE, placeHolder, ignoreFocusOut: true, matchOnDescription: true };
  return (await vscode.window.showQuickPick(rows.map(inertChoice), options))?.value;
}

async function ask(options: vscode.InputBoxOptions): Promise<string | undefined> {
  return (await vscode.window.showInputBox({ ...options, title: TITLE, ignoreFocusOut: true }))?.trim();
}
