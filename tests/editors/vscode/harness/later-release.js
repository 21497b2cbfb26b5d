// Stands between the extension and the real program, and renames kinds, as a later release might add them.
// Usage: node later-release.js PROGRAM ARGUMENTS…

import { spawn } from "node:child_process";

const RENAMED = { permission: "ranking", command: "hologram", destructive: "radioactive", note: "footnote" };

function rename(name, value) {
  return (name === "kind" || name === "topic") && Object.hasOwn(RENAMED, value) ? RENAMED[value] : value;
}

const [program, ...rest] = process.argv.slice(2);
const child = spawn(program, rest, { stdio: ["inherit", "pipe", "inherit"] });
let unread = Buffer.alloc(0);
for await (const chunk of child.stdout) {
  unread = Buffer.concat([unread, chunk]);
  for (;;) {
    const header = /^Content-Length: (\d+)\r\n\r\n/.exec(unread.toString("latin1", 0, 64));
    const end = header && header[0].length + Number(header[1]);
    if (!header || unread.length < end) break;
    const message = JSON.stringify(JSON.parse(unread.toString("utf8", header[0].length, end), rename));
    process.stdout.write(`Content-Length: ${Buffer.byteLength(message)}\r\n\r\n${message}`);
    unread = unread.subarray(end);
  }
}
