//! Runs tool calls as a model would, and reads their results.

use serde_json::Value;

use super::{Project, Reply, Rpc, payloads};

/// A `ToolResult` event's payload.
#[derive(Clone, Debug)]
pub struct ToolResult {
    pub call_id: String,
    pub tool_name: String,
    pub status: String,
    pub output: String,
    /// Empty if there is none.
    pub error: String,
    pub exit_code: Option<i64>,
}

impl ToolResult {
    /// Asserts the status `ok`, and gives the output.
    #[track_caller]
    pub fn ok(&self) -> &str {
        assert_eq!(self.status, "ok", "{self:?}");
        &self.output
    }

    /// Gives what a `read` showed, without the lines' numbers.
    #[track_caller]
    pub fn unnumbered(&self) -> String {
        self.ok()
            .split_inclusive('\n')
            .map(|line| line.split_once('\t').map_or(line, |(_, text)| text))
            .collect()
    }

    /// Asserts the status `error`, and gives the error.
    #[track_caller]
    pub fn failure(&self) -> &str {
        assert_eq!(self.status, "error", "{self:?}");
        &self.error
    }
}

/// In the journal's order.
pub fn tool_results(events: &[Value]) -> Vec<ToolResult> {
    let result = |payload: &Value| {
        let text = |field: &str| payload[field].as_str().unwrap_or_default().to_owned();
        ToolResult {
            call_id: text("call_id"),
            tool_name: text("tool_name"),
            status: text("status"),
            output: text("output"),
            error: text("error"),
            exit_code: payload["exit_code"].as_i64(),
        }
    };
    payloads(events, "ToolResult").into_iter().map(result).collect()
}

impl Project {
    /// One call, in a new session.
    #[track_caller]
    pub fn run_tool(&self, name: &str, arguments: Value) -> ToolResult {
        let [result] = self.run_tools([(name, arguments)]);
        result
    }

    /// One call a reply, in one turn of a new session. The turn must succeed with no question.
    #[track_caller]
    pub fn run_tools<const N: usize>(&self, calls: [(&str, Value); N]) -> [ToolResult; N] {
        let mut rpc = self.rpc();
        let session = rpc.create_session();
        self.run_tools_in(&mut rpc, &session, calls)
    }

    /// The same in a given session, which remembers what the model has read.
    #[track_caller]
    pub fn run_tools_in<const N: usize>(
        &self,
        rpc: &mut Rpc,
        session: &str,
        calls: [(&str, Value); N],
    ) -> [ToolResult; N] {
        self.model.script(calls.map(|(name, arguments)| Reply::call(name, arguments)));
        self.model.script([Reply::text("Done.")]);
        let turn = rpc.prompt(session, "Use the tools.")["turnId"].take();
        rpc.answer(session);
        let mut events = rpc.journal(session);
        events.retain(|event| event["turn_id"] == turn);
        tool_results(&events).try_into().expect("each call has one result")
    }
}
