// One project and one editor for a file's tests, which run in order: the editor is slow to start.

import { join } from "node:path";
import { test } from "node:test";
import { diagnose } from "./diagnosis.js";
import { Editor } from "./editor.js";
import { Project, REPOSITORY } from "./project.js";

const PICTURES = process.env.SIDEKEEP_PICTURES ?? join(REPOSITORY, "target/vscode-failures");

export async function suite(prepare, options) {
  const project = await Project.create();
  await prepare(project);
  const editor = await Editor.start(project, options);
  test.after(async () => {
    await editor.stop();
    await project.remove();
  });

  /** Later tests build on earlier ones, so they cannot run after a failure. */
  let failed = false;
  const step = (name, body) =>
    test(name, async (context) => {
      if (failed) return context.skip("an earlier step failed");
      try {
        await body(context);
      } catch (error) {
        failed = true;
        const picture = join(PICTURES, `${name.replace(/\W+/g, "-")}.png`);
        throw new Error(`${error.stack}\n\n${await diagnose(editor, picture)}`, { cause: error });
      }
    });
  return { project, editor, model: project.model, step };
}
