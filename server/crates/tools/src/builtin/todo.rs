//! `todo` sets the to-do list that clients show.

use serde::Deserialize;
use sidekeep_domain::Headline;
use sidekeep_protocol::facts::{Todo, TodoStatus, TodosChanged};
use sidekeep_protocol::transcript::{Block, BlockKind, Topic};

use crate::headline::{Recorded, headline};
use crate::tool::Tool;

pub struct SetTodos;

impl Tool for SetTodos {
    fn name(&self) -> &'static str {
        "todo"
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
