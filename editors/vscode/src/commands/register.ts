// Registers every command, so that a failure in any of them reaches the person.

import * as vscode from "vscode";
import type { Subject } from "../chat/messages";
import { configFile } from "../front/program";
import { modelCommands } from "../setup/model";
import { attachCommands } from "./attach";
import type { Commands, Parts } from "./command";
import { complain } from "./dialogs";
import { fileCommands } from "./files";
import { lineCommands } from "./lines";
import { reviewCommands } from "./review";
import { sessionCommands } from "./sessions";
import { subsessionCommands } from "./subsessions";

export function registerCommands(parts: Parts, log: vscode.OutputChannel): vscode.Disposable[] {
  const commands: Commands = {
    ...attachCommands,
    ...fileCommands,
    ...lineCommands,
    ...modelCommands,
    ...reviewCommands,
    ...sessionCommands,
    ...subsessionCommands,
    refresh: ({ views }) => views.refresh(),
    restart: ({ workbench }) => workbench.reconnect(),
    showLog: () => log.show(),
    async openConfig({ workbench }) {
      await workbench.front();
      await vscode.window.showTextDocument(await configFile());
    },
    openSettings: () => vscode.commands.executeCommand("workbench.action.openSettings", "sidekeep.path"),
    openFolder: () => vscode.commands.executeCommand("vscode.openFolder"),
    manageTrust: () => vscode.commands.executeCommand("workbench.trust.manage"),
  };
  return Object.entries(commands).map(([name, run]) =>
    vscode.commands.registerCommand(`sidekeep.${name}`, async (subject?: Subject | null) => {
      try {
        await run(parts, subject ?? {});
      } catch (error) {
        void complain(error);
      }
    }),
  );
}
