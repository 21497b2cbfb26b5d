//! What is live: diagnostics under the prompt and at the end of the transcript. They change without
//! touching the buffer, but cannot scroll.

use std::path::Path;

use lsp_types::{Diagnostic, DiagnosticSeverity as Severity, Position, Range};
use sidekeep_protocol::facts::{Mode, Todo, TodoStatus};
use sidekeep_protocol::{Question, Status};

use super::SOURCE;
use super::chat::Chat;
use super::drafts::Draft;
use super::editor::{Key, Size};
use super::followed::Followed;
use super::rows::{first_rows, last_rows, rows_of};
use crate::lsp::documents::Document;
use crate::show::question::whole_text;
use crate::show::safe::{defuse_lines, reveal};
use crate::show::{Line, style, words};

/// A longer line may wrap.
const SHORT_LINE: usize = 40;
/// The editor's own lines, and the first of the prompt. The story takes what these and the other notes leave.
const RESERVED_ROWS: usize = 5;
const LEAST_STORY_ROWS: usize = 4;
const QUESTION_ROWS: usize = 16;
const OUTPUT_ROWS: usize = 6;

impl Chat {
    /// The gravest notes come first, as Helix orders them.
    pub fn panel(&self, file: &Path, open: &Document) -> Vec<Diagnostic> {
        let is_prompt = file == self.files.prompt;
        if !is_prompt && self.transcript.as_deref() != Some(file) {
            return Vec::new();
        }
        let (actions, Size { width, height }) = (self.editor.way_to_actions(), self.editor.size());
        let mut notes: Vec<_> =
            self.trouble.iter().map(|trouble| (Severity::ERROR, trouble.clone())).collect();
        if let Some(question) = self.question() {
            let how = if self.shows_whole(question, file) {
                format!("{actions} answers")
            } else {
                format!("{} shows all of it, to be answered there", self.editor.way_to(Key::Transcript))
            };
            let question = whole_text(question);
            let shown =
                if is_prompt { first_rows(&question, QUESTION_ROWS, width) } else { "Waiting for you" };
            notes.push((Severity::WARNING, format!("{}\n→ {how}", shown.trim_end())));
        }
        if let Some(comment) = self.draft.commenting.as_ref().filter(|_| is_prompt) {
            let send = self.editor.way_to(Key::Send);
            let how = format!("→ {send} adds it, and goes back. With no text, it drops the comment");
            notes.push((
                Severity::WARNING,
                format!("Write your comment on the change in {}\n{how}", comment.path),
            ));
        }
        notes.extend(
            self.advice.clone().into_iter().chain(self.others_note()).map(|note| (Severity::WARNING, note)),
        );
        if let Some(Followed { blocked: blocked @ 1.., .. }) = self.session {
            let count = words::count(blocked, "subsession");
            notes.push((Severity::WARNING, format!("{count} blocked\n→ {actions}, then Subsessions")));
        }
        if let Some(suggestion) = self.suggestion() {
            notes.push((Severity::INFORMATION, format!("[ {suggestion} ]  {actions} to use it")));
        }
        notes.extend(self.attached().filter(|_| is_prompt).map(|attached| (Severity::INFORMATION, attached)));
        let story_at = notes.len();
        if let Some(session) = &self.session {
            notes.push((Severity::HINT, todos(&session.state.todos)));
            let background = session.state.background.iter();
            let rows: Vec<_> =
                background.map(|job| format!("In the background: {}", short(&job.command))).collect();
            notes.push((Severity::HINT, rows.join("\n")));
            let recap = session.state.assist.as_ref().filter(|assist| !assist.recap.is_empty());
            notes.extend(recap.map(|assist| (Severity::HINT, format!("Recap: {}", assist.recap))));
        }
        notes.push((Severity::HINT, self.status(is_prompt)));
        if let Some(session) = &self.session {
            // Each note is followed by a gap.
            let shown = notes.iter().filter(|(_, text)| !text.is_empty());
            let taken: usize =
                shown.map(|(_, text)| text.lines().map(|line| rows_of(line, width)).sum::<usize>() + 1).sum();
            let room = height.saturating_sub(RESERVED_ROWS + taken).max(LEAST_STORY_ROWS);
            let story = self.story(session, (!is_prompt).then_some(&open.text), room, width);
            notes.insert(story_at, (Severity::HINT, story));
        }

        let range = anchor(&open.text);
        let notes = notes.into_iter().filter(|(_, text)| !text.is_empty());
        let diagnostic = |(severity, text): (_, String)| {
            Diagnostic::new(
                range,
                Some(severity),
                None,
                Some(SOURCE.to_owned()),
                defuse_lines(&text),
                None,
                None,
            )
        };
        notes.map(diagnostic).collect()
    }

    pub fn question(&self) -> Option<&Question> {
        self.session.as_ref()?.state.questions.first()
    }

    pub fn is_planning(&self) -> bool {
        self.session.as_ref().is_some_and(|session| session.state.mode == Mode::Plan)
    }

    /// Nothing is offered for approval that cannot be read in full.
    pub fn shows_whole(&self, question: &Question, file: &Path) -> bool {
        let question = whole_text(question);
        if file == self.files.prompt {
            first_rows(&question, QUESTION_ROWS, self.editor.size().width) == question
        } else {
            let Some((open, session)) = self.files.open.get(file).zip(self.session.as_ref()) else {
                return false;
            };
            session.story.since(&open.text).trim().is_empty() && open.text.contains(question.trim_end())
        }
    }

    /// Whether the whole question shows in the prompt's panel or in the open transcript.
    pub fn is_readable(&self, question: &Question) -> bool {
        self.transcript.iter().chain([&self.files.prompt]).any(|file| self.shows_whole(question, file))
    }

    /// The suggestion is offered only while nothing is typed.
    pub fn suggestion(&self) -> Option<&str> {
        let suggestion = self.session.as_ref()?.state.assist.as_ref()?.suggestion.as_str();
        Some(suggestion).filter(|suggestion| !suggestion.is_empty() && self.files.typed().is_empty())
    }

    fn attached(&self) -> Option<String> {
        let Draft { attachments, comments, .. } = &self.draft;
        let mut names: Vec<_> = attachments.iter().map(|it| words::attachment(&self.as_sent(it))).collect();
        names.extend((!comments.is_empty()).then(|| words::count(comments.len(), "comment")));
        (!names.is_empty()).then(|| format!("With this prompt: {}", names.join(", ")))
    }

    /// Gives the story's end, and in the transcript only what the buffer lacks.
    fn story(&self, session: &Followed, buffer: Option<&String>, room: usize, width: usize) -> String {
        let since = buffer.map(|buffer| session.story.since(buffer));
        let story = since.as_deref().unwrap_or(session.story.outline());
        let output = session.live_lines();
        let output = &output[output.len().saturating_sub(OUTPUT_ROWS)..];
        let output =
            output.iter().map(|line| Line::of(style::PLAIN, format!("┆ {}", line.replace('\t', "  "))));
        let waiting: Vec<_> = output.chain(session.story.transcript().waiting_rows()).collect();
        let (mut lines, is_cut) = last_rows(story, room.saturating_sub(waiting.len()).max(1), width);
        if is_cut && buffer.is_none() {
            lines.insert(0, format!("… {} shows it all", self.editor.way_to(Key::Transcript)));
        }
        if buffer.is_some() && !lines.is_empty() {
            lines.push(format!("→ {} brings this into the transcript", self.editor.way_to_reload()));
        }
        lines.extend(waiting.iter().map(|row| row.clip(width).render(false)));
        lines.join("\n")
    }

    fn status(&self, is_prompt: bool) -> String {
        let place = format!(" · in {}", self.project_name());
        let Some(session @ Followed { state, .. }) = &self.session else {
            return format!("New session{place}\n{}", self.keys(is_prompt, false));
        };
        let doing = session.story.transcript().doing();
        let mut parts = vec![
            match (state.status, doing) {
                (Status::Waiting, _) => "Waiting for you",
                (_, Some(doing)) => doing,
                (Status::Running | Status::Interrupted, None) if session.story.transcript().is_halted() => {
                    "Paused"
                }
                (Status::Interrupted, None) => "Interrupted",
                (Status::Idle | Status::Running, None) => "Idle",
            }
            .to_owned(),
        ];
        parts.extend(self.is_planning().then(|| "plan mode".to_owned()));
        parts.extend(state.model.clone());
        parts.extend(state.effort.map(|effort| format!("{} effort", effort.name())));
        parts.extend(state.window.map(words::window_percent));
        parts.extend(state.usage.cost.map(words::dollars));
        format!("{}{place}\n{}", parts.join(" · "), self.keys(is_prompt, doing.is_some()))
    }

    fn keys(&self, is_prompt: bool, is_working: bool) -> String {
        let way = |verb| self.editor.way_to(verb);
        let first = match (is_prompt, is_working) {
            (_, true) if self.files.typed().is_empty() => format!("{} interrupts", way(Key::Interrupt)),
            (true, true) => format!("{} steers", way(Key::Send)),
            (true, false) => format!("{} sends", way(Key::Send)),
            (false, _) => format!("{} replies", way(Key::Prompt)),
        };
        let files =
            self.own_entry().map(|entry| entry.unreviewed_files).filter(|files| *files > 0 && !is_working);
        let review =
            files.map(|files| format!("{} reviews {}", way(Key::Review), words::count(files, "file")));
        words::joined([Some(first), review, Some(format!("{} for more", self.editor.way_to_actions()))])
    }
}

/// The panel goes on the last line, where the cursor usually is. At the start of a line that wraps, it would cut
/// that in two.
fn anchor(text: &str) -> Range {
    let (line, last) = text.lines().enumerate().last().unwrap_or_default();
    // Bytes are at or past the line's end in every encoding, and LSP takes that for the end.
    let place = Position::new(line as u32, if last.len() > SHORT_LINE { last.len() as u32 } else { 0 });
    Range::new(place, place)
}

/// A command, on one line.
pub fn short(command: &str) -> String {
    Line::start_of(style::PLAIN, &reveal(command)).clip(60).render(false)
}

/// Sums up the to-do list in one line, which is empty once all is done.
fn todos(todos: &[Todo]) -> String {
    let with = |status| todos.iter().filter(move |todo| todo.status == status);
    let next = with(TodoStatus::Doing).chain(with(TodoStatus::Pending)).next();
    let done = with(TodoStatus::Done).count();
    next.map(|next| format!("To do ({done} of {} done): {}", todos.len(), next.text)).unwrap_or_default()
}
