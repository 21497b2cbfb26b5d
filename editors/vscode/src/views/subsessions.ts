// The Subsessions view: the blocked queue, then the whole tree.

import * as vscode from "vscode";
import type { NodeStatus, NodeView } from "../protocol";
import type { Workbench } from "../session/workbench";
import { compact, HELD, statusOf } from "../wording";
import { icon, List, opening, type Row } from "./list";

const ICONS: Record<NodeStatus | "held", vscode.ThemeIcon> = {
  running: icon("loading~spin"),
  held: icon("debug-pause", "list.warningForeground"),
  done: icon("pass", "testing.iconPassed"),
  failed: icon("error", "list.errorForeground"),
  blocked: icon("lock", "list.warningForeground"),
  retired: icon("circle-slash"),
  orphaned: icon("debug-disconnect"),
};

function isSucceedable({ status, successor }: NodeView): boolean {
  return status !== "running" && status !== "done" && !successor;
}

export class Subsessions extends List {
  blocked: NodeView[] = [];
  private readonly loaded = new vscode.EventEmitter<void>();
  readonly onLoad = this.loaded.event;

  constructor(private readonly workbench: Workbench) {
    super("subsessions", "No subsessions. The agent starts them for large tasks that it can split.");
  }

  /** The chat shows the blocked queue too. */
  protected override isWanted(): boolean {
    return true;
  }

  protected async load(): Promise<Row[]> {
    const { session } = this.workbench;
    const tree = await session?.front.call("tree", { sessionId: session.id });
    const nodes = tree?.nodes ?? [];
    this.blocked = nodes.filter(({ nodeId }) => tree?.blocked.includes(nodeId));
    this.view.description = this.blocked.length > 0 ? `${this.blocked.length} blocked` : undefined;
    this.loaded.fire();

    const below = (parent: string | undefined): Row[] =>
      nodes.filter(({ parentId }) => parentId === parent).map((node) => row(node, below(node.nodeId)));
    if (this.blocked.length === 0) return below(tree?.rootId);
    return [group("Blocked", this.blocked.map(queueRow)), group("All", below(tree?.rootId))];
  }
}

function row(node: NodeView, children: Row[]): Row {
  const { nodeId: sessionId, title, role, status, tokensUsed, tokenCap, checkpoint, report, scope } = node;
  const tokens = tokensUsed == null ? "" : `${compact(tokensUsed)} of ${compact(tokenCap)} tokens`;
  const phase = status === "running" ? checkpoint?.phase : node.successor && "continued";
  const granted = node.grant?.length && `Granted: ${node.grant.join(", ")}`;
  const { Expanded, None } = vscode.TreeItemCollapsibleState;
  const item: vscode.TreeItem = {
    id: sessionId,
    label: title,
    description: [statusOf(node), phase, role, tokens].filter(Boolean).join(" · "),
    tooltip: [
      title,
      node.held && HELD,
      report?.summary,
      ...(report?.blockers ?? []),
      `Scope: ${scope.join(", ")}`,
      granted,
    ]
      .filter(Boolean)
      .join("\n\n"),
    iconPath: ICONS[statusOf(node)],
    contextValue: isSucceedable(node) ? "succeedable" : status,
    collapsibleState: children.length > 0 ? Expanded : None,
    command: opening("openSession", { sessionId }),
  };
  return { item, children, sessionId };
}

function queueRow(node: NodeView): Row {
  const { item, sessionId } = row(node, []);
  item.id = `blocked ${node.nodeId}`;
  item.description = node.needs ? `needs ${node.needs}` : node.report?.summary;
  return { item, sessionId };
}

function group(label: string, children: Row[]): Row {
  const collapsibleState = vscode.TreeItemCollapsibleState.Expanded;
  return { children, item: { id: label, label, contextValue: "group", collapsibleState } };
}
