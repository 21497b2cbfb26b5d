import assert from "node:assert/strict";
import { call } from "../vscode/harness/model.js";
import { until } from "../vscode/harness/project.js";
import { scenario } from "./editor.js";

const FORMS = { elicitation: { form: {} } };
const CHOOSE = call("ask", { question: "Which store?", options: ["SQLite", "Postgres"] });
const WRITE = call("ask", { question: "Where is the schema?" });

scenario("a caution is in the title of its question, and in its content", async (world) => {
  await world.configure('[permissions]\nshell = "ask"');
  const editor = await world.open();
  const { sessionId } = await editor.create();
  world.model.replies.push([call("shell", { command: "git reset --hard" })]);
  editor.prompt("Go");
  const { title, content } = (await editor.question()).toolCall;
  const [{ text }] = (await world.project.ask("state", { sessionId })).state.questions[0].cautions;
  assert.equal(title, `Run this command? ${text} git reset --hard`);
  assert.equal(content[0].content.text, `**⚠ ${text}**`);
});

scenario("an editor with forms gets a choice and a question in words as forms", async ({ open, model }) => {
  const editor = await open(FORMS);
  await editor.create();
  model.replies.push([CHOOSE], [WRITE], ["Thanks."]);
  const turn = editor.say("Go");
  const choice = await editor.question();
  const offered = choice.requestedSchema.properties.option.oneOf;
  assert.deepEqual(
    [choice.message, offered.map(({ title }) => title)],
    ["Which store?", ["SQLite", "Postgres"]],
  );
  choice.fill({ option: offered[1].const });
  const words = await editor.question();
  assert.deepEqual([words.message, words.requestedSchema.required], ["Where is the schema?", ["text"]]);
  words.fill({ text: "db/schema.sql" });
  await turn;
  assert.match(model.requests[1].messages.at(-1).content, /Postgres/);
  assert.match(model.requests[2].messages.at(-1).content, /db\/schema\.sql/);
});

scenario("an empty form answers nothing, and another client's answer withdraws one", async (world) => {
  const editor = await world.open(FORMS);
  const { sessionId } = await editor.create();
  world.model.replies.push([WRITE], [WRITE], ["Thanks."]);
  const turn = editor.say("Go");
  const answer = async () => {
    const [{ questionId }] = (await world.project.ask("state", { sessionId })).state.questions;
    await world.project.ask("answer", { sessionId, questionId, text: "here" });
  };
  (await editor.question()).fill({ text: " " });
  await editor.shows("still open");
  await answer();
  const second = await editor.question();
  await answer();
  await until("the form is cancelled", () => second.signal.aborted);
  await turn;
});

scenario(
  "an editor without forms gets options to pick, and says words with /answer",
  async ({ open, model }) => {
    const editor = await open();
    await editor.create();
    model.replies.push([CHOOSE], [WRITE], ["Thanks."]);
    const turn = editor.say("Go");
    const choice = await editor.question();
    assert.equal(choice.toolCall.title, "Which store?");
    choice.choose(choice.options.find(({ name }) => name === "Postgres").optionId);
    await editor.shows("/answer TEXT");
    assert.equal(editor.calls.at(-1).title, "Where is the schema?");
    await Promise.all([turn, editor.prompt("/answer db/schema.sql")]);
    assert.match(model.requests[1].messages.at(-1).content, /Postgres/);
    assert.match(model.requests[2].messages.at(-1).content, /db\/schema\.sql/);
  },
);
