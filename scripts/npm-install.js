// The install step of the npm package. dist's code downloads the binary but checks nothing, so this compares it
// with the checksums that were packed beside this file.

const { createHash } = require("node:crypto");
const { readFileSync, rmSync } = require("node:fs");
const { join } = require("node:path");
const { install } = require("./binary");

const binary = join(__dirname, "node_modules", ".bin_real", "sidekeep");

install(false).then(() => {
  const released = readFileSync(join(__dirname, "binaries.sha256"), "utf8").split("\n");
  if (released.includes(createHash("sha256").update(readFileSync(binary)).digest("hex"))) return;
  rmSync(binary);
  console.error("error: the downloaded sidekeep does not have this release's checksum, so it was deleted");
  process.exitCode = 1;
});
