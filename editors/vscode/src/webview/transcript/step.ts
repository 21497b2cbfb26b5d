// One tool call: a line that says what was done, which unfolds to the details.

import type { AgentAction, FileChange, ToolResult, ToolStatus } from "../../protocol";
import { firstLine } from "../../wording";
import { type Child, el, icon, iconButton, present, titled } from "../dom";
import { run } from "../host";
import { diffBlock, diffSize, highlighted } from "../text/code";

/** For each tool: its verb, its icon, and the argument that says most. */
const TOOLS: Record<string, [string, string, string]> = {
  read: ["Read", "file", "path"],
  write: ["Write", "new-file", "path"],
  edit: ["Edit", "edit", "path"],
  shell: ["Run", "terminal", "command"],
  grep: ["Search", "search", "pattern"],
  glob: ["Find", "search", "pattern"],
  background: ["Check on", "terminal", "id"],
  recall: ["Recall", "history", "query"],
  todo: ["Update the to-dos", "checklist", ""],
  subsession_spawn: ["Delegate", "type-hierarchy-sub", "mission"],
  subsession_succeed: ["Continue", "type-hierarchy-sub", "nodeId"],
  subsession_checkpoint: ["Checkpoint", "bookmark", "phase"],
  subsession_report: ["Report", "output", "summary"],
};

const ENDINGS: Record<ToolStatus, string> = {
  ok: "",
  error: "failed",
  denied: "denied",
  interrupted: "interrupted",
  not_started: "not run",
  unknown: "outcome unknown",
};

/** A change of no more lines than this is shown unasked. */
const SMALL_DIFF_LINES = 16;

function manner(tool: string): [string, string, string] {
  const known = Object.hasOwn(TOOLS, tool) ? TOOLS[tool] : undefined;
  return known ?? [tool.replace(/^mcp__(.+?)__/, "$1/"), "tools", ""];
}

export class Step {
  private readonly head = el("summary");
  private readonly body = el("div", "body");
  readonly element = el("details", "fold step", this.head, this.body);
  private change: FileChange | undefined;
  private result: ToolResult | undefined;
  private asking = false;
  private started = false;

  constructor(private readonly action: AgentAction) {
    this.element.addEventListener("toggle", () => this.drawBody());
    this.draw();
  }

  ask(asking: boolean): void {
    this.asking = asking;
    this.draw();
  }

  start(change: FileChange | null | undefined): void {
    this.change = change ?? undefined;
    this.started = true;
    this.draw();
  }

  /** Gives the file that it changed. */
  finish(result: ToolResult): string | undefined {
    this.result = result;
    if (result.status !== "ok") this.change = undefined;
    if (this.change && this.change.diff.split("\n").length <= SMALL_DIFF_LINES) this.element.open = true;
    this.ask(false);
    return this.change?.path;
  }

  /** With no name, the first. */
  private argument(name?: string): string {
    const params = this.action.params as { brief?: object };
    const values: Record<string, unknown> = { ...params.brief, ...params };
    const value = name ? values[name] : Object.values(values)[0];
    return typeof value === "string" ? value : "";
  }

  private draw(): void {
    const [verb, picture, telling] = manner(this.action.action_type);
    const { result, change, asking } = this;
    const subject = firstLine(this.argument(telling));
    const ending = result?.exit_code ? `exit ${result.exit_code}` : result && ENDINGS[result.status];
    const line = Number(/^@@ \S+ \+(\d+)/.exec(change?.diff ?? "")?.[1]) || undefined;
    const open = (): void => run("openFile", { path: this.argument("path"), line });
    const parts: Child[] = [
      icon(asking ? "question" : this.started && !result ? "loading" : picture),
      el("span", "verb", verb),
      titled(subject, el("span", "subject", subject)),
      result && change && diffSize(change.diff),
      ending && el("span", "ending", ending),
      icon("chevron-right"),
      telling === "path" && result?.status === "ok" && iconButton("go-to-file", "Open the file", open),
    ];
    this.head.replaceChildren(...present(parts));
    this.drawBody();
  }

  private drawBody(): void {
    if (this.element.open) this.body.replaceChildren(...present(this.details()));
  }

  private details(): Child[] {
    const { action, result, change } = this;
    if (change) return [diffBlock(change.diff, change.path)];
    const command = action.action_type === "shell" && this.argument("command");
    const asked = command
      ? highlighted(command, "bash")
      : action.action_type !== "read" &&
        highlighted(action.malformed ?? JSON.stringify(action.params, null, 2), "json");
    return [
      asked && el("pre", "asked", asked),
      result?.output && el("pre", "", result.output.trimEnd()),
      result?.error && el("pre", "error", result.error),
    ];
  }
}
