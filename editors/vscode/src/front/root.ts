// The service names files from the root of the repository, which may lie above the folder that is open.

import { existsSync, readFileSync, realpathSync, statSync } from "node:fs";
import * as path from "node:path";
import * as vscode from "vscode";

/** In a worktree or a submodule, `.git` is a file that names the real folder. */
function isRepository(folder: string): boolean {
  const git = path.join(folder, ".git");
  const isFile = existsSync(git) && statSync(git).isFile();
  const named = isFile ? /^gitdir:(.*)/.exec(readFileSync(git, "utf8"))?.[1]?.trim() : git;
  return named !== undefined && existsSync(path.resolve(folder, named, "HEAD"));
}

export class Root {
  private readonly path: string;

  constructor(folder: vscode.Uri) {
    const real = realpathSync(folder.fsPath);
    let root = real;
    while (!isRepository(root) && root !== path.dirname(root)) root = path.dirname(root);
    // The editor's own spelling is kept where it can be, or a file behind a link would open twice.
    const spelled = path.resolve(folder.fsPath, path.relative(real, root));
    if (!isRepository(root)) this.path = folder.fsPath;
    else this.path = realpathSync(spelled) === root ? spelled : root;
  }

  uri(name: string): vscode.Uri {
    return vscode.Uri.file(path.resolve(this.path, name));
  }

  /** Relative inside the workspace, and absolute outside it. */
  name(uri: vscode.Uri): string {
    const relative = path.relative(this.path, uri.fsPath);
    return relative.split(path.sep)[0] === ".." ? uri.fsPath : relative || ".";
  }

  holds(uri: vscode.Uri): boolean {
    return !path.isAbsolute(this.name(uri));
  }
}
