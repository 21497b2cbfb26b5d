// A loopback server that speaks OpenAI's chat API and follows a script.

import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

export const call = (name, args) => ({ name, args });
export const thought = (reasoning) => ({ reasoning });

/** A part of a reply that holds back the rest until `open()` is called. */
export function gate() {
  const { promise, resolve } = Promise.withResolvers();
  return Object.assign(promise, { open: resolve });
}

export class Model {
  /** A reply is a list of parts: text, thoughts, calls and gates. Children have a script of their own. */
  replies = [];
  childReplies = [];
  advice = { recap: "", suggestion: "" };
  /** The agent's requests, without those for recaps. */
  requests = [];
  /** If this is set, a request without it is refused. */
  key;
  #calls = 0;
  #server = createServer((request, response) =>
    this.#answer(request, response).catch(() => response.destroy()),
  );

  async listen() {
    await once(this.#server.listen(0, "127.0.0.1"), "listening");
    return `http://127.0.0.1:${this.#server.address().port}/v1`;
  }

  close() {
    this.#server.close().closeAllConnections();
  }

  /** All that the agent's latest request says. */
  get heard() {
    return JSON.stringify(this.requests.at(-1).messages);
  }

  async #answer(request, response) {
    if (this.key && request.headers.authorization !== `Bearer ${this.key}`)
      return response.writeHead(401).end(JSON.stringify({ error: { message: "that is not the key" } }));
    if (request.method === "GET")
      return response.end(JSON.stringify({ data: [{ id: "coder" }, { id: "thinker" }] }));
    const parts = this.#script(await json(request));
    if (!parts)
      return response.writeHead(400).end(JSON.stringify({ error: { message: "the script has ended" } }));
    response.writeHead(200, { "content-type": "text/event-stream" });
    const emit = (fields) => response.write(`data: ${JSON.stringify(fields)}\n\n`);
    const delta = (delta, finish_reason = null) => emit({ choices: [{ index: 0, delta, finish_reason }] });
    let index = 0;
    for (const part of parts) {
      if (part instanceof Promise) await part;
      else if (typeof part === "string") delta({ content: part });
      else if (part.reasoning) delta({ reasoning_content: part.reasoning });
      else {
        const called = { name: part.name, arguments: JSON.stringify(part.args) };
        delta({
          tool_calls: [{ index: index++, id: `call_${++this.#calls}`, type: "function", function: called }],
        });
      }
    }
    delta({}, index > 0 ? "tool_calls" : "stop");
    emit({ choices: [], usage: { prompt_tokens: 3000, completion_tokens: 100 } });
    response.end("data: [DONE]\n\n");
  }

  #script(body) {
    if (body.model === "small") return [JSON.stringify(this.advice)];
    const isChild = body.messages.some(({ content }) => String(content).includes("You are a subsession"));
    if (String(body.messages.at(-1).content).includes("this is your last step")) return ["I am blocked."];
    if (isChild) return this.childReplies.shift();
    this.requests.push(body);
    return this.replies.shift();
  }
}
