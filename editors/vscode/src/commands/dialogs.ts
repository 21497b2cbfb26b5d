// Messages and questions. VS Code reads links and icons in them, so outside text is made inert here.

import * as vscode from "vscode";
import { problemOf } from "../front/problem";
import { inert } from "../wording";

export interface Choice<T> extends vscode.QuickPickItem {
  value: T;
}

export async function complain(error: unknown): Promise<void> {
  const { message, remedies } = problemOf(error);
  const label = await vscode.window.showErrorMessage(inert(message), ...remedies.map(({ label }) => label));
  const remedy = remedies.find((one) => one.label === label);
  if (remedy) await vscode.commands.executeCommand(`sidekeep.${remedy.action}`);
}

export function tell(message: string): void {
  void vscode.window.showInformationMessage(inert(message));
}

export function inertChoice<T>(choice: Choice<T>): Choice<T> {
  const { label, description, detail } = choice;
  return {
    ...choice,
    label: inert(label),
    description: description && inert(description),
    detail: detail && inert(detail),
  };
}

export async function pick<T>(question: string, choices: Choice<T>[], warning = ""): Promise<T | undefined> {
  const options = { placeHolder: question, title: inert(warning), matchOnDescription: true };
  return (await vscode.window.showQuickPick(choices.map(inertChoice), options))?.value;
}

export async function confirm(
  question: string,
  detail: string,
  ...answers: string[]
): Promise<string | undefined> {
  return vscode.window.showWarningMessage(
    inert(question),
    { modal: true, detail: inert(detail) },
    ...answers,
  );
}
