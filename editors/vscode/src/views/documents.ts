// Read-only documents: the versions of a file on each side of a diff, events as JSON, and what commands give.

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

/** The text is part of the address, so the document outlasts a reload of the window. */
export function textUri(name: string, text: string): vscode.Uri {
  return vscode.Uri.from({
    scheme: SCHEME,
    path: `/${name}`,
    query: new URLSearchParams({ text }).toString(),
  });
}

export function provideDocuments(workbench: Workbench): vscode.Disposable {
  return vscode.workspace.registerTextDocumentContentProvider(SCHEME, {
    async provideTextDocumentContent(uri): Promise<string> {
      const { digest, sessionId, eventId, text } = Object.fromEntries(new URLSearchParams(uri.query));
      if (text !== undefined) return text;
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
