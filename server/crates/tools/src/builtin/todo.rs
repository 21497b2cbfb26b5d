//! `todo` sets the to-do list that clients show.

use serde::Deserialize;
use serde_json::json;
use sidekeep_domain::{Descriptor, Effect, Headline, Route, parse_arguments};
use sidekeep_protocol::facts::{Todo, TodoStatus, TodosChanged};
use sidekeep_protocol::transcript::{Block, BlockKind, Topic};

use crate::headline::{Recorded, headline};
use crate::tool::Tool;

pub struct SetTodos;

impl Tool for SetTodos {
    fn descriptor(&self) -> Descriptor {
        let description = "Show the user your plan for a task of several steps. Send the whole list again as it \
            changes.";
        let parameters = json!({
            "type": "object",
            "properties": {
                "items": {
                    "type": "array",
                    "items": {
                        "type": "object",
                        "properties": {
                            "text": { "type": "string" },
                            "status": { "type": "string", "enum": ["pending", "doing", "done"] },
                        },
                        "required": ["text", "status"],
                    },
                },
            },
            "required": ["items"],
        });
        Descriptor {
            effect: Effect::AddressesPerson,
            route: |arguments| parse_arguments(arguments).map(Route::SetTodos),
            ..Descriptor::new::<TodosChanged>("todo", description, parameters)
        }
    }

    fn headline(&self, call: Recorded) -> Headline {
        let headline = headline(Topic::Todos, "To do", "");
        // A list that was refused never became the session's.
        let accepted = call.answer().and_then(|_| TodosChanged::deserialize(call.arguments).ok());
        let Some(TodosChanged { items }) = accepted else { return headline };
        if items.is_empty() {
            return Headline { detail: "nothing".to_owned(), ..headline };
        }
        let done = items.iter().filter(|item| item.status == TodoStatus::Done).count();
        let text = items.iter().map(checklist_line).collect::<Vec<_>>().join("\n");
        Headline {
            detail: format!("{done} of {} done", items.len()),
            body: vec![Block { todos: items, ..Block::new(BlockKind::Todos, text) }],
            ..headline
        }
    }
}

fn checklist_line(item: &Todo) -> String {
    let mark = match item.status {
        TodoStatus::Pending => ' ',
        TodoStatus::Doing => '>',
        TodoStatus::Done => 'x',
    };
    format!("[{mark}] {}", item.text)
}
