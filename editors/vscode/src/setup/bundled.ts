// The program that comes inside a package for one platform.
//
// VS Code deletes an extension's folder when it updates it, and a service may still be running from there. So
// the program runs from a copy in the extension's storage, of which each build has its own.

import { randomUUID } from "node:crypto";
import { constants, existsSync } from "node:fs";
import * as fs from "node:fs/promises";
import { join } from "node:path";
import type * as vscode from "vscode";

/** A copy that has not been started for this long is deleted. */
const UNUSED_MS = 30 * 24 * 60 * 60 * 1000;

/** Gives `undefined` if the package has no program. */
export async function copyOfBundled(context: vscode.ExtensionContext): Promise<string | undefined> {
  const bundled = context.asAbsolutePath("dist/sidekeep");
  const found = await fs.stat(bundled).catch(() => undefined);
  if (!found) return undefined;
  const { version } = context.extension.packageJSON as { version: string };
  const copies = join(context.globalStorageUri.fsPath, "programs");
  const folder = join(copies, `${version}-${found.size}-${Math.round(found.mtimeMs)}`);
  const copy = join(folder, "sidekeep");
  if (!existsSync(copy)) await copyWhole(bundled, copy, folder);
  await fs.utimes(folder, new Date(), new Date());
  await deleteUnused(copies).catch(() => undefined);
  return copy;
}

/** Several windows may do this at once, and none may run half a file. */
async function copyWhole(source: string, target: string, folder: string): Promise<void> {
  const part = join(folder, randomUUID());
  await fs.mkdir(folder, { recursive: true });
  try {
    await fs.copyFile(source, part, constants.COPYFILE_FICLONE);
    await fs.chmod(part, 0o755);
    const file = await fs.open(part);
    await file.sync().finally(() => file.close());
    await fs.rename(part, target);
  } finally {
    await fs.rm(part, { force: true });
  }
}

async function deleteUnused(copies: string): Promise<void> {
  for (const name of await fs.readdir(copies)) {
    const { mtimeMs } = await fs.stat(join(copies, name));
    if (Date.now() - mtimeMs > UNUSED_MS) await fs.rm(join(copies, name), { recursive: true });
  }
}
