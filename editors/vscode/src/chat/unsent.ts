// What was written and not sent, for each session. It is on disk after each key, since VS Code stores its own
// state only now and then.

import { createHash } from "node:crypto";
import { mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Attachment } from "../protocol";
import type { Unsent } from "./messages";

export class UnsentPrompts {
  constructor(private readonly folder: string) {}

  read(owner: string): Unsent {
    const text = this.readPart(owner, "text");
    const attachments = this.readPart(owner, "attachments");
    return {
      text: typeof text === "string" ? text : "",
      attachments: Array.isArray(attachments) ? (attachments as Attachment[]) : [],
    };
  }

  /** Each part has a file of its own, so that a key does not rewrite a picture. */
  write(owner: string, parts: Partial<Unsent>): void {
    for (const part of ["text", "attachments"] as const) {
      const [value, file] = [parts[part], this.file(owner, part)];
      if (value?.length === 0) rmSync(file, { force: true });
      if (!value?.length) continue;
      mkdirSync(this.folder, { recursive: true, mode: 0o700 });
      writeFileSync(`${file}.${process.pid}`, JSON.stringify(value), { mode: 0o600 });
      renameSync(`${file}.${process.pid}`, file);
    }
  }

  private readPart(owner: string, part: keyof Unsent): unknown {
    try {
      return JSON.parse(readFileSync(this.file(owner, part), "utf8"));
    } catch {
      return undefined;
    }
  }

  private file(owner: string, part: keyof Unsent): string {
    return join(this.folder, `${createHash("sha256").update(owner).digest("hex")}.${part}.json`);
  }
}
