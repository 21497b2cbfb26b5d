use serde_json::{Value, json};
use sidekeep_protocol::{Event, Record, Sequence};

/// Events in the shape that the engine gives them. A turn is named by the sequence of its request.
#[derive(Default)]
pub struct Log {
    pub records: Vec<Record>,
    pub turn: u64,
}

impl Log {
    pub fn add(&mut self, event_type: &str, turn: u64, payload: Value) -> u64 {
        let sequence = self.records.len() as u64 + 1;
        let event = json!({
            "event_id": format!("s-{sequence}"), "event_type": event_type, "session_id": "s",
            "sequence": sequence, "timestamp": 0, "source_event_id": format!("s-{}", sequence - 1),
            "turn_id": format!("s-t{turn}"), "schema_version": 1, "payload": payload,
        });
        self.records.push(serde_json::from_str::<Event>(&event.to_string()).unwrap().to_record().unwrap());
        sequence
    }

    pub fn emit(&mut self, event_type: &str, payload: Value) -> u64 {
        self.add(event_type, self.turn, payload)
    }

    pub fn open(&mut self, input: Value) {
        self.turn = self.records.len() as u64 + 1;
        self.emit("UserInput", input);
    }

    pub fn prompt(&mut self, text: &str) {
        self.open(json!({"content": text, "origin": "person"}));
    }

    pub fn queue(&mut self, text: &str) -> u64 {
        let turn = self.records.len() as u64 + 1;
        self.add("UserInput", turn, json!({"content": text, "origin": "person", "delivery": "queue"}))
    }

    pub fn steer(&mut self, text: &str, origin: &str) {
        let input = self.emit("UserInput", json!({"content": text, "origin": origin, "delivery": "steer"}));
        self.deliver(input);
    }

    pub fn deliver(&mut self, input: u64) {
        self.emit("InputDelivered", json!({"input_event_id": format!("s-{input}")}));
    }

    pub fn say(&mut self, text: &str) -> u64 {
        self.emit("AgentAction", json!({"action_type": "respond", "params": {"content": text}}))
    }

    pub fn call(&mut self) {
        self.emit(
            "AgentAction",
            json!({"call_id": "c", "action_type": "read", "params": {"content": "payload"}}),
        );
        self.emit(
            "ToolResult",
            json!({"call_id": "c", "tool_name": "read", "status": "ok", "output": "payload"}),
        );
    }

    pub fn end(&mut self, outcome: &str) -> u64 {
        self.emit("SessionEvent", json!({"state": "turn_ended", "outcome": outcome}))
    }

    pub fn answer(&mut self, text: &str) -> u64 {
        self.say(text);
        self.end("succeeded")
    }

    pub fn talk(&mut self, request: &str, answer: &str) -> u64 {
        self.prompt(request);
        self.answer(answer)
    }

    pub fn epoch(&mut self, model: &str) {
        let epoch = json!({
            "model": model, "api": "openai-chat", "parameters": {}, "system": "a", "tools": "b", "estimated_tokens": 1,
        });
        self.emit("ContextEpoch", epoch);
    }

    pub fn revert(&mut self, to: u64, conversation: bool) {
        self.add("Reverted", 0, json!({"to_sequence": to, "conversation": conversation, "files": []}));
    }

    pub fn last(&self) -> Sequence {
        Sequence(self.records.len() as u64)
    }
}
