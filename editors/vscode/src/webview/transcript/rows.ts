// Turns a run of events into rows.

import type { Event, Outcome, UserInput } from "../../protocol";
import { closedRow, spawnedRow } from "./children";
import { answerRow, inputRow, turnFoot } from "./messages";
import { noteFor } from "./notes";
import { Step } from "./step";

export class Rows {
  /** Of the last turn that ended. */
  outcome: Outcome | undefined;
  /** The calls that have no result yet. */
  private readonly steps = new Map<string, Step>();
  private readonly approvals = new Map<string, Step>();
  private readonly undelivered = new Map<string, { input: UserInput; row?: HTMLElement }>();
  private readonly changed = new Set<string>();
  private readonly missions = new Map<string, string>();
  private answer = "";

  /** `delivered` holds the inputs that a later page saw delivered, without having the input itself. */
  constructor(
    private readonly parent: ParentNode,
    private readonly delivered: Set<string>,
  ) {}

  add(event: Event): void {
    const row = this.rowFor(event);
    if (!row) return;
    row.dataset.sequence = String(event.sequence);
    this.parent.append(row);
  }

  private rowFor(event: Event): HTMLElement | undefined {
    const { event_type, payload } = event;
    switch (event_type) {
      case "UserInput":
        return this.input(event);
      case "InputDelivered":
        return this.delivery(event);
      case "AgentAction": {
        if (payload.call_id == null) return this.say((payload.params as { content: string }).content);
        const step = new Step(payload);
        this.steps.set(payload.call_id, step);
        return step.element;
      }
      case "ReplyCut":
        return this.say(payload.text);
      case "ApprovalRequested": {
        const step = this.steps.get(payload.call_id ?? "");
        step?.ask(true);
        if (step) this.approvals.set(payload.approval_id, step);
        return undefined;
      }
      case "ApprovalResolved":
        this.approvals.get(payload.approval_id)?.ask(false);
        this.approvals.delete(payload.approval_id);
        return undefined;
      case "ToolStarted":
        this.steps.get(payload.call_id)?.start(payload.change);
        return undefined;
      case "ToolResult": {
        const step = this.steps.get(payload.call_id);
        const path = step?.finish(payload);
        if (payload.status === "ok" && this.isShownOtherwise(payload.tool_name)) step?.element.remove();
        this.steps.delete(payload.call_id);
        if (path) this.changed.add(path);
        return undefined;
      }
      case "NodeSpawned":
        this.missions.set(payload.node_id, payload.brief.mission);
        return spawnedRow(payload);
      case "NodeClosed":
        return closedRow(payload, this.missions.get(payload.node_id));
      case "FilesChanged":
        for (const { path } of payload.files) this.changed.add(path);
        return undefined;
      case "SessionEvent":
        if (payload.state !== "turn_ended") return noteFor(event);
        this.outcome = payload.outcome;
        return this.ending(event);
      default:
        return noteFor(event);
    }
  }

  /** Only a root has events for its children. A child's transcript keeps the calls and the reports. */
  private isShownOtherwise(what: string): boolean {
    return this.missions.size > 0 && ["subsession_spawn", "subsession_succeed", "report"].includes(what);
  }

  private say(text: string): HTMLElement | undefined {
    this.answer = text;
    return text.trim() ? answerRow(text) : undefined;
  }

  /** A queued prompt waits above the composer. A steer shows at once, and moves to where the model saw it. */
  private input({ payload: input, event_id, sequence }: Event<"UserInput">): HTMLElement | undefined {
    if (this.isShownOtherwise(input.origin)) return undefined;
    if (!input.delivery) return inputRow(input, sequence - 1);
    if (this.delivered.has(event_id)) return inputRow(input);
    const row = input.delivery === "steer" && input.origin === "person" ? inputRow(input) : undefined;
    row?.classList.add("undelivered");
    this.undelivered.set(event_id, { input, row });
    return row;
  }

  private delivery({
    payload: { input_event_id },
    sequence,
  }: Event<"InputDelivered">): HTMLElement | undefined {
    const waiting = this.undelivered.get(input_event_id);
    if (!waiting) {
      this.delivered.add(input_event_id);
      return undefined;
    }
    this.undelivered.delete(input_event_id);
    waiting.row?.remove();
    return inputRow(waiting.input, waiting.input.delivery === "queue" ? sequence - 1 : undefined);
  }

  private ending(event: Event): HTMLElement | undefined {
    const note = noteFor(event);
    const foot = turnFoot(event.turn_id ?? undefined, this.changed.size, this.answer);
    this.changed.clear();
    this.answer = "";
    if (note) foot?.prepend(note);
    return foot ?? note;
  }
}
