// Bundles the extension, and the page that its chat view shows.

import { build } from "esbuild";

const shared = { bundle: true, minify: true, outdir: "dist", logLevel: "warning" };

await Promise.all([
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
