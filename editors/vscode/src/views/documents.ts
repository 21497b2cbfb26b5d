// Read-only documents: the versions of a file on each side of a diff, and events as JSON.

import * as vscode from "vscode";
import { codeOf, problemOf } from "../front/problem";
import type { Workbench } from "../session/workbench";

const SCHEME = "sidekeep";

/** With no digest, the file did not exist. The path gives the editor its language. */
export function versionUri(path: string, digest: string | null | undefined): vscode.Uri {
  const query = new URLSearchParams({ digest: digest ?? "" }).toString();
  return vscode.Uri.from({ scheme: SCHEME, path: `/${path.replace(/^\/+/, "")}`, query });
}

/** An event, and then its causes. */
export function eventUri(sessionId: string, eventId: string, sequence: number): vscode.Uri {
  const query = new URLSearchParams({ sessionId, eventId }).toString();
  return vscode.Uri.from({ scheme: SCHEME, path: `/event ${sequence} and its causes.json`, query });
}

export function provideDocuments(workbench: Workbench): vscode.Disposable {
  return vscode.workspace.registerTextDocumentContentProvider(SCHEME, {
    async provideTextDocumentContent(uri): Promise<string> {
      const { digest, sessionId, eventId } = Object.fromEntries(new URLSearchParams(uri.query));
      const front = await workbench.front();
      if (sessionId && eventId) {
        return JSON.stringify((await front.call("why", { sessionId, eventId })).events, null, 2);
      }
      try {
        return digest ? (await front.call("fileVersion", { digest })).text : "";
      } catch (error) {
        if (codeOf(error) === "VERSION_UNAVAILABLE") return `[${problemOf(error).message}]`;
        throw error;
      }
    },
  });
}
