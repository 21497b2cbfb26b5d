//! Tool calls and approvals, in the order that they happen.

use std::time::Instant;

use sidekeep_protocol::facts::{Answer, ApprovalResolved, Todo, TodoStatus, ToolResult, ToolStatus};
use sidekeep_protocol::{Approval, CallId};

use super::{Question, Transcript, first_line};
use crate::show::calls::print_question;
use crate::show::{Line, sessions, style};

const TODOS_SHOWN: usize = 12;

impl Transcript {
    pub(super) fn ask(&mut self, approval: Approval) {
        self.release_held();
        print_question(&approval, &mut self.screen);
        if let Some(call) = self.calls.iter_mut().find(|call| Some(&call.id) == approval.call_id.as_ref()) {
            call.diff_shown = approval.diff.is_some();
        }
        (self.announced, self.among_calls) = (approval.call_id.clone().map(|id| (id, false)), true);
        self.question = Some(Question { approval, shown: Instant::now(), answered: false });
    }

    pub(super) fn resolved(&mut self, resolved: &ApprovalResolved) {
        let Some(question) = self.question.take() else { return };
        let line = match resolved.decision {
            Answer::Once => Line::of(style::GOOD, "  ✓ allowed"),
            Answer::Always if question.approval.rule.is_some() => {
                Line::of(style::GOOD, "  ✓ allowed from now on")
            }
            Answer::Always => Line::of(style::GOOD, "  ✓ allowed for the rest of the session"),
            Answer::Deny => Line::of(style::WARNING, "  ✗ denied"),
            Answer::Withdrawn => return,
        };
        let line = match &resolved.reason {
            Some(reason) => line.and(style::WARNING, ": ").then(first_line(reason)),
            None => line,
        };
        self.screen.print(&line);
        if resolved.decision == Answer::Deny {
            // Its result would only say the same again.
            self.calls.retain(|call| Some(&call.id) != question.approval.call_id.as_ref());
        }
    }

    pub(super) fn started(&mut self, id: CallId, diff: Option<String>) {
        let Some(place) = self.calls.iter().position(|call| call.id == id) else { return };
        self.calls[place].diff = diff;
        if self.calls[place].is_command() {
            if !self.turn_to(&id) {
                self.calls[place].print_command(&mut self.screen);
            }
            self.announced = Some((id, true));
        }
    }

    pub(super) fn result(&mut self, result: &ToolResult) {
        let Some(place) = self.calls.iter().position(|call| call.id == result.call_id) else { return };
        let call = self.calls.remove(place);
        if call.spawned(&result.output).is_some_and(|node| self.children.is_running(&node)) {
            // `NodeSpawned` has said it.
            return;
        }
        if call.is_to_do_list() && result.status == ToolStatus::Ok {
            // `TodosChanged` shows it.
            return;
        }
        let announced = self.turn_to(&call.id);
        // Calls that an interrupt dropped before anyone saw them are no news.
        if announced || result.status != ToolStatus::NotStarted {
            call.print_result(result, announced, &mut self.screen);
        }
    }

    /// Of a long list, the part where the work stands.
    pub fn print_todos(&mut self, todos: &[Todo]) {
        let is_done = |todo: &&Todo| todo.status == TodoStatus::Done;
        let progress = match todos.len() {
            0 => " · nothing".to_owned(),
            all => format!(" · {} of {all} done", todos.iter().filter(is_done).count()),
        };
        let start = todos.iter().take_while(is_done).count().min(todos.len().saturating_sub(TODOS_SHOWN));
        self.set_apart();
        self.screen.print(&Line::of(style::GOOD, "● ").and(style::BOLD, "To do").and(style::DIM, progress));
        for todo in todos.iter().skip(start).take(TODOS_SHOWN) {
            let row = Line::of(style::PLAIN, "  ").then(sessions::todo(todo));
            self.screen.print(&row.clip(self.screen.size().0));
        }
        if todos.len() > start + TODOS_SHOWN {
            self.hint(&format!("… {} more", todos.len() - start - TODOS_SHOWN));
        }
    }

    /// Whether the last lines were about this call.
    fn turn_to(&mut self, id: &CallId) -> bool {
        if !std::mem::replace(&mut self.among_calls, true) {
            self.screen.gap();
        }
        self.announced.take().is_some_and(|(announced, _)| announced == *id)
    }
}
