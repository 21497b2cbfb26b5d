// Bundles the extension, and the page that its chat view shows.

import { writeFileSync } from "node:fs";
import { build } from "esbuild";
import { notices } from "./notices.mjs";

const shared = { bundle: true, minify: true, metafile: true, outdir: "dist", logLevel: "warning" };

const bundles = await Promise.all([
  build({
    ...shared,
    entryPoints: ["src/extension.ts"],
    platform: "node",
    target: "node20",
    external: ["vscode"],
  }),
  build({
    ...shared,
    entryPoints: { chat: "src/webview/main.ts" },
    target: "chrome128",
    loader: { ".ttf": "file" },
  }),
]);
writeFileSync(
  "dist/THIRD-PARTY.txt",
  notices(bundles.flatMap(({ metafile }) => Object.keys(metafile.inputs))),
);
