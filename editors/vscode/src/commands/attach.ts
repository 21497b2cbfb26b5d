// Putting what is in the editor into the composer. Nothing here sends a prompt.

import * as vscode from "vscode";
import type { Root } from "../front/root";
import type { Attachment, Lines } from "../protocol";
import { count } from "../wording";
import type { Commands } from "./command";
import { tell } from "./dialogs";

const SEVERITIES = ["error", "warning", "information", "hint"];

/** A selection that ends at the start of a line does not include that line. */
export function linesOf({ start, end }: vscode.Range): Lines {
  const endsAtStart = end.character === 0 && end.line > start.line;
  return { start: start.line + 1, end: end.line + (endsAtStart ? 0 : 1) };
}

function activeEditor(): vscode.TextEditor {
  const editor = vscode.window.activeTextEditor;
  if (!editor) throw new Error("Open a file first.");
  return editor;
}

function nameOf(root: Root, uri: vscode.Uri): string {
  return uri.scheme === "file" ? root.name(uri) : uri.path.replace(/^\//, "");
}

/** A file is only named, as the agent can read it. Any other document has to be quoted. */
function whole(root: Root, document: vscode.TextDocument): Attachment {
  const quote = document.uri.scheme === "file" ? undefined : document.getText();
  return { kind: "file_quote", path: nameOf(root, document.uri), quote };
}

function problems(path: string, diagnostics: readonly vscode.Diagnostic[]): Attachment {
  const lines = diagnostics.map(({ range: { start }, severity, message, source }) => {
    const place = `${path}:${start.line + 1}:${start.character + 1}`;
    return `${place}: ${SEVERITIES[severity] ?? ""}: ${message}${source ? ` (${source})` : ""}`;
  });
  return { kind: "diagnostics", path, label: count(lines.length, "problem"), quote: lines.join("\n") };
}

export const attachCommands: Commands = {
  async addSelection({ workbench, chat }) {
    const { document, selections } = activeEditor();
    const { root } = await workbench.front();
    const quotes = selections
      .filter((selection) => !selection.isEmpty)
      .map((selection) => ({
        ...whole(root, document),
        lines: linesOf(selection),
        quote: document.getText(selection),
      }));
    await chat.compose({ attachments: quotes.length > 0 ? quotes : [whole(root, document)] });
  },

  /** The explorer's menu passes a file. */
  async addFile({ workbench, chat }, subject) {
    const { root } = await workbench.front();
    const uri = subject instanceof vscode.Uri && subject.scheme === "file" ? subject : undefined;
    const file: Attachment = uri
      ? { kind: "file_quote", path: root.name(uri) }
      : whole(root, activeEditor().document);
    await chat.compose({ attachments: [file] });
  },

  async addProblems({ workbench, chat }) {
    const { uri } = activeEditor().document;
    const path = nameOf((await workbench.front()).root, uri);
    const diagnostics = vscode.languages.getDiagnostics(uri);
    if (diagnostics.length === 0) tell(`No problems are reported in ${path}.`);
    else await chat.compose({ attachments: [problems(path, diagnostics)] });
  },

  async fixProblem({ workbench, chat }, { line }) {
    const { uri } = activeEditor().document;
    const path = nameOf((await workbench.front()).root, uri);
    const here = vscode.languages.getDiagnostics(uri).filter(({ range }) => range.start.line + 1 === line);
    if (here.length > 0) await chat.compose({ text: "Fix this.", attachments: [problems(path, here)] });
  },
};

export function offerFixes(): vscode.Disposable {
  const kind = vscode.CodeActionKind.QuickFix;
  const provider: vscode.CodeActionProvider = {
    provideCodeActions(_document, _range, { diagnostics }) {
      const problem = diagnostics.find(({ severity }) => severity <= vscode.DiagnosticSeverity.Warning);
      if (!problem || !vscode.workspace.isTrusted) return [];
      const title = "Fix with Sidekeep";
      const line = problem.range.start.line + 1;
      return [{ title, kind, command: { title, command: "sidekeep.fixProblem", arguments: [{ line }] } }];
    },
  };
  return vscode.languages.registerCodeActionsProvider({ scheme: "file" }, provider, {
    providedCodeActionKinds: [kind],
  });
}
