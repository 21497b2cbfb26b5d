// A native tree view whose rows come from the service. A failed refresh keeps the last good rows.

import * as vscode from "vscode";
import type { Subject } from "../chat/messages";
import { coalesce } from "../coalesce";
import { problemOf } from "../front/problem";
import { inert } from "../wording";

/** VS Code hands a row to the commands in its menu, so it carries what they are about. */
export interface Row extends Subject {
  item: vscode.TreeItem;
  children?: Row[];
}

export abstract class List implements vscode.TreeDataProvider<Row> {
  protected readonly view: vscode.TreeView<Row>;
  private rows: Row[] = [];
  private drawn = "";
  /** Raised by `reset`, so that an answer about another session is dropped. */
  private epoch = 0;
  private readonly changed = new vscode.EventEmitter<void>();
  readonly onDidChangeTreeData = this.changed.event;

  constructor(
    id: string,
    private readonly whenEmpty: string,
  ) {
    this.view = vscode.window.createTreeView(`sidekeep.${id}`, { treeDataProvider: this });
    this.view.onDidChangeVisibility(this.refresh);
  }

  protected abstract load(): Promise<Row[]>;

  /** A hidden list is not worth a request. */
  protected isWanted(): boolean {
    return this.view.visible;
  }

  readonly refresh = coalesce(async () => {
    if (!this.isWanted()) return;
    const { epoch } = this;
    try {
      const rows = await this.load();
      if (epoch !== this.epoch) return;
      this.view.message = rows.length === 0 ? this.whenEmpty : undefined;
      this.draw(rows);
    } catch (error) {
      this.view.message = inert(`Could not refresh. ${problemOf(error).message}`);
    }
  }, 250);

  reset(): void {
    this.epoch += 1;
    this.draw([]);
    this.refresh();
  }

  getTreeItem(row: Row): vscode.TreeItem {
    return row.item;
  }

  getChildren(row?: Row): Row[] {
    return row ? (row.children ?? []) : this.rows;
  }

  dispose(): void {
    this.view.dispose();
  }

  /** Drawing closes a tooltip, so rows that are the same are left alone. */
  private draw(rows: Row[]): void {
    const drawn = JSON.stringify(rows);
    if (drawn === this.drawn) return;
    [this.rows, this.drawn] = [rows, drawn];
    this.changed.fire();
  }
}

export function icon(name: string, color?: string): vscode.ThemeIcon {
  return new vscode.ThemeIcon(name, color ? new vscode.ThemeColor(color) : undefined);
}

export function opening(command: string, subject: Subject): vscode.Command {
  return { command: `sidekeep.${command}`, title: "Open", arguments: [subject] };
}
