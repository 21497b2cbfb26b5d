// One project and one editor for a file's tests, which run in order: the editor is slow to start.

import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import { test } from "node:test";
import { Editor } from "./editor.js";
import { Project, REPOSITORY } from "./project.js";

const PICTURES = join(REPOSITORY, "target/vscode-failures");

export async function suite(prepare, options) {
  const project = await Project.create();
  await prepare(project);
  const editor = await Editor.start(project, options);
  test.after(async () => {
    await editor.stop();
    await project.remove();
  });

  /** A failure leaves a picture of the window. Later tests build on earlier ones, so they fail at once. */
  let failed;
  const step = (name, body) =>
    test(name, async (context) => {
      if (failed) throw new Error(`not reached, after the failure of "${failed}"`);
      try {
        await body(context);
      } catch (error) {
        failed = name;
        await mkdir(PICTURES, { recursive: true });
        await editor.page?.screenshot({ path: join(PICTURES, `${name.replace(/\W+/g, "-")}.png`) });
        throw error;
      }
    });
  return { project, editor, model: project.model, step };
}
