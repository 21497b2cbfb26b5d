// Draws the changes in the editors: their lines, what those replaced, and a row of actions above each.

import * as vscode from "vscode";
import type { Subject } from "../chat/messages";
import type { UnsentPrompts } from "../chat/unsent";
import { coalesce } from "../coalesce";
import type { ReviewFile, ReviewHunk } from "../protocol";
import { count, firstLine, inert, sentence, visible } from "../wording";
import { hunkAtCaret, rangeOf } from "./places";
import { BEFORE, type Review } from "./review";
import { pairLines, type Rewrite } from "./rewrites";

/** VS Code cannot put lines between a document's own, so a few old ones are worked into the new. */
const OLD_LINES_INLINE = 3;
const QUOTED_CHARACTERS = 48;
const HOVER_CHARACTERS = 10_000;

const color = (name: string): vscode.ThemeColor => new vscode.ThemeColor(name);

export function drawReview(review: Review, unsent: UnsentPrompts): vscode.Disposable {
  const create = (options: vscode.DecorationRenderOptions): vscode.TextEditorDecorationType =>
    vscode.window.createTextEditorDecorationType({
      overviewRulerLane: vscode.OverviewRulerLane.Left,
      ...options,
    });
  const added = create({
    isWholeLine: true,
    backgroundColor: color("diffEditor.insertedLineBackground"),
    overviewRulerColor: color("editorOverviewRuler.addedForeground"),
  });
  const deleted = create({ isWholeLine: true, backgroundColor: color("diffEditor.removedLineBackground") });
  const gap = create({
    isWholeLine: true,
    borderStyle: "solid",
    borderWidth: "2px 0 0",
    borderColor: color("editorGutter.deletedBackground"),
    overviewRulerColor: color("editorOverviewRuler.deletedForeground"),
  });
  const replaced = create({
    backgroundColor: color("diffEditor.insertedTextBackground"),
    before: {
      margin: "0 2px 0 0",
      color: color("descriptionForeground"),
      backgroundColor: color("diffEditor.removedTextBackground"),
      textDecoration: "line-through",
    },
  });

  const paint = async (editor: vscode.TextEditor): Promise<void> => {
    const { document } = editor;
    const { version } = document;
    const file = await review.in(document);
    if (version !== document.version) return;
    const hunks = file?.hunks ?? [];
    const isGone = file?.status === "deleted";
    const marks = (fits: (hunk: ReviewHunk) => boolean): vscode.DecorationOptions[] =>
      hunks
        .filter(fits)
        .map((hunk) => ({ range: rangeOf(document, hunk), hoverMessage: isGone ? undefined : hover(hunk) }));
    editor.setDecorations(
      added,
      marks(({ lineCount }) => lineCount > 0),
    );
    editor.setDecorations(
      gap,
      marks(({ lineCount }) => lineCount === 0 && !isGone),
    );
    editor.setDecorations(
      deleted,
      marks(() => isGone),
    );
    editor.setDecorations(
      replaced,
      isCompared(editor) ? [] : hunks.flatMap((hunk) => replacedWords(document, hunk)),
    );
  };
  const repaint = coalesce(async () => {
    await Promise.all(vscode.window.visibleTextEditors.map(paint));
  }, 100);
  const noteCaret = coalesce(async () => {
    const editor = vscode.window.activeTextEditor;
    const isAtChange = editor && hunkAtCaret(editor, await review.in(editor.document));
    await vscode.commands.executeCommand("setContext", "sidekeep.atChange", Boolean(isAtChange));
  }, 10);

  const stale = new vscode.EventEmitter<void>();
  const lenses: vscode.CodeLensProvider = {
    onDidChangeCodeLenses: stale.event,
    async provideCodeLenses(document) {
      const file = await review.in(document);
      if (!file) return [];
      // What is in no hunk, such as a change of mode, has a row of its own for the whole file.
      const hunks = file.hunks.length === 0 || file.note ? [undefined, ...file.hunks] : file.hunks;
      return hunks.flatMap((hunk) => {
        const range = hunk ? rangeOf(document, hunk) : new vscode.Range(0, 0, 0, 0);
        return actions(review, unsent, file, hunk).map((command) => new vscode.CodeLens(range, command));
      });
    },
  };

  return vscode.Disposable.from(
    added,
    deleted,
    gap,
    replaced,
    stale,
    vscode.languages.registerCodeLensProvider([{ scheme: "file" }, { scheme: BEFORE }], lenses),
    review.onChange(() => {
      stale.fire();
      repaint();
      noteCaret();
    }),
    unsent.onComments(() => stale.fire()),
    vscode.window.onDidChangeVisibleTextEditors(repaint),
    vscode.window.onDidChangeActiveTextEditor(noteCaret),
    vscode.window.onDidChangeTextEditorSelection(noteCaret),
    vscode.workspace.onDidChangeTextDocument(({ document }) => {
      if (review.fileAt(document.uri)) repaint();
    }),
  );
}

/** A side of the diff editor, which shows the old lines itself, has no column. */
function isCompared({ viewColumn }: vscode.TextEditor): boolean {
  return viewColumn === undefined;
}

function oldLines({ oldText }: ReviewHunk): string[] {
  return oldText ? oldText.replace(/\r?\n$/, "").split(/\r?\n/) : [];
}

/** Each old line with the new one that it became, if the change is small enough to be read that way. */
function rewrites(hunk: ReviewHunk): Rewrite[] | undefined {
  const old = oldLines(hunk);
  return old.length <= OLD_LINES_INLINE
    ? pairLines(old, hunk.newText.split(/\r?\n/, hunk.lineCount))
    : undefined;
}

function replacedWords(document: vscode.TextDocument, hunk: ReviewHunk): vscode.DecorationOptions[] {
  const first = rangeOf(document, hunk).start.line;
  return (rewrites(hunk) ?? []).map(({ line, start, end, removed }) => ({
    range: new vscode.Range(first + line, start, first + line, end),
    renderOptions: { before: { contentText: visible(removed).replace(/[ \t]/g, "\u00a0") } },
  }));
}

function removedLines(hunk: ReviewHunk): string {
  const lines = oldLines(hunk);
  const first = lines.find((line) => /[\p{L}\p{N}]/u.test(line))?.trim() ?? "";
  const start = first.length > QUOTED_CHARACTERS ? `${first.slice(0, QUOTED_CHARACTERS)}…` : first;
  return `${count(lines.length, "line")} removed${start && `: ${inert(visible(start))}`}`;
}

function hover({ oldText, diff }: ReviewHunk): vscode.MarkdownString | undefined {
  if (!oldText) return undefined;
  const text = diff.slice(diff.indexOf("\n") + 1, HOVER_CHARACTERS).trimEnd();
  // The fence is longer than any that the text has, so the text cannot end it.
  const fence = "`".repeat(Math.max(2, ...(text.match(/`+/g) ?? []).map(({ length }) => length)) + 1);
  return new vscode.MarkdownString(`${fence}diff\n${text}\n${fence}`);
}

function actions(
  review: Review,
  unsent: UnsentPrompts,
  file: ReviewFile,
  hunk: ReviewHunk | undefined,
): vscode.Command[] {
  const subject: Subject = { path: file.path, hunk: hunk?.id };
  const action = (title: string, name: string): vscode.Command => ({
    // VS Code drops an ordinary space after an icon.
    title: title.replace(") ", ")\u00a0"),
    command: `sidekeep.${name}`,
    arguments: [subject],
  });
  if (!hunk && file.hunks.length > 0)
    return [
      { title: inert(sentence(file.note ?? "")), command: "" },
      action("$(check) Keep the file", "keepFile"),
      ...(review.totals?.cannotReject ? [] : [action("$(discard) Reject the file", "rejectFile")]),
    ];
  const comment = unsent.comments.find(
    (one) => one.path === file.path && (one.hunk ?? undefined) === hunk?.id,
  );
  const hasUnseenLines = hunk && file.status === "modified" && !rewrites(hunk);
  const { cannotReject } = review.totals ?? {};
  return [
    action("$(check) Keep", "keepChange"),
    cannotReject
      ? { title: "Reject when it stops", tooltip: cannotReject, command: "" }
      : action("$(discard) Reject", "rejectChange"),
    action(
      `$(comment) ${comment ? inert(firstLine(comment.text).slice(0, 60)) : "Comment"}`,
      "commentOnChange",
    ),
    comment && action(`$(send) Send ${count(unsent.comments.length, "comment")}`, "sendComments"),
    (review.files.length > 1 || file.hunks.length > 1) && action("$(arrow-down) Next", "nextChange"),
    hasUnseenLines && action(`$(diff) ${removedLines(hunk)}`, "compareFile"),
    file.status !== "modified" && { title: `Sidekeep ${file.status} this file`, command: "" },
  ].filter((command) => typeof command === "object");
}
