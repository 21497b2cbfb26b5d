// Checks the licence of each package that ends up in a bundle, and gathers their texts.

import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

// CC-BY-4.0 is that of VS Code's icons.
const ALLOWED = ["BSD-2-Clause", "BSD-3-Clause", "CC-BY-4.0", "ISC", "MIT"];

/**
 * @param {string[]} files What the bundles were made of.
 * @returns {string}
 */
export function notices(files) {
  const folders = files.flatMap((file) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(file) ?? []);
  return [...new Set(folders)].sort().map(notice).join("\n");
}

/**
 * @param {string} folder
 * @returns {string}
 */
function notice(folder) {
  const read = (/** @type {string} */ name) => readFileSync(join(folder, name), "utf8");
  const { name, version, license } = JSON.parse(read("package.json"));
  const texts = readdirSync(folder).filter((file) => /licen[cs]e|notice/i.test(file));
  if (!ALLOWED.includes(license))
    throw new Error(`${name} is under ${license}, which notices.mjs does not allow`);
  if (texts.length === 0) throw new Error(`${name} has no licence file to pass on`);
  return [`======== ${name} ${version}: ${license}\n`, ...texts.sort().map(read)].join("\n");
}
