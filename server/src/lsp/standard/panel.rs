//! What is live: diagnostics under the prompt and at the end of the transcript. They change without
//! touching the buffer, but cannot scroll.

use std::path::Path;

use lsp_types::{Diagnostic, DiagnosticSeverity as Severity, Position, Range};
use sidekeep_protocol::facts::{Mode, Todo, TodoStatus};
use sidekeep_protocol::{Question, Status};

use super::chat::Chat;
use super::editor::Key;
use super::followed::Followed;
use crate::lsp::documents::Document;
use crate::show::question::whole_text;
use crate::show::safe::{defuse_lines, reveal};
use crate::show::{Line, style, words};

/// Rows are reckoned at this width. The editor wraps them at its own.
const WIDTH: usize = 80;
/// The editor's height, where that is not known.
const USUAL_ROWS: usize = 24;
/// The editor's own lines, and the first of the prompt. The story takes what these and the other notes leave.
const RESERVED_ROWS: usize = 5;
const LEAST_STORY_ROWS: usize = 4;
const QUESTION_ROWS: usize = 16;

impl Chat {
    /// The gravest come first, as Helix orders them.
    pub fn panel(&self, file: &Path, open: &Document) -> Vec<Diagnostic> {
        let is_prompt = file == self.files.prompt;
        if !is_prompt && self.transcript.as_deref() != Some(file) {
            return Vec::new();
        }
        let actions = self.editor.way_to_actions();
        let mut notes: Vec<_> =
            self.trouble.iter().map(|trouble| (Severity::ERROR, trouble.clone())).collect();
        if let Some(question) = self.question() {
            let how = if self.shows_whole(question, file) {
                format!("{actions} answers")
            } else {
                format!("{} shows all of it, to be answered there", self.editor.way_to(Key::Transcript))
            };
            let question = whole_text(question);
            let shown = if is_prompt { first_rows(&question, QUESTION_ROWS) } else { "Waiting for you" };
            notes.push((Severity::WARNING, format!("{}\n→ {how}", shown.trim_end())));
        }
        if let Some(Followed { blocked: blocked @ 1.., .. }) = self.session {
            let count = words::count(blocked, "subsession");
            notes.push((Severity::WARNING, format!("{count} blocked\n→ {actions}, then Subsessions")));
        }
        if let Some(suggestion) = self.suggestion() {
            notes.push((Severity::INFORMATION, format!("[ {suggestion} ]  {actions} to use it")));
        }
        if is_prompt && !self.attachments.is_empty() {
            notes.push((Severity::INFORMATION, self.attached()));
        }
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
            let taken: usize = shown.map(|(_, text)| text.lines().map(rows_of).sum::<usize>() + 1).sum();
            let rows = self.editor.rows().unwrap_or(USUAL_ROWS);
            let room = rows.saturating_sub(RESERVED_ROWS + taken).max(LEAST_STORY_ROWS);
            let story = self.story(session, (!is_prompt).then_some(&open.text), room);
            notes.insert(story_at, (Severity::HINT, story));
        }

        let range = anchor(&open.text);
        let notes = notes.into_iter().filter(|(_, text)| !text.is_empty());
        let diagnostic = |(severity, text): (_, String)| {
            Diagnostic::new(
                range,
                Some(severity),
                None,
                Some("sidekeep".to_owned()),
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
            first_rows(&question, QUESTION_ROWS) == question
        } else {
            let Some((open, session)) = self.files.open.get(file).zip(self.session.as_ref()) else {
                return false;
            };
            session.story.since(&open.text).trim().is_empty() && open.text.contains(question.trim_end())
        }
    }

    /// In the prompt's panel, or in the open transcript.
    pub fn is_readable(&self, question: &Question) -> bool {
        self.transcript.iter().chain([&self.files.prompt]).any(|file| self.shows_whole(question, file))
    }

    /// Only while nothing is typed.
    pub fn suggestion(&self) -> Option<&str> {
        let suggestion = self.session.as_ref()?.state.assist.as_ref()?.suggestion.as_str();
        Some(suggestion).filter(|suggestion| !suggestion.is_empty() && self.files.typed().is_empty())
    }

    fn attached(&self) -> String {
        let names: Vec<_> = self.attachments.iter().map(|it| words::attachment(&self.as_sent(it))).collect();
        format!("With this prompt: {}", names.join(", "))
    }

    /// Its end, and in the transcript only what the buffer lacks.
    fn story(&self, session: &Followed, buffer: Option<&String>, room: usize) -> String {
        let story = buffer.map_or(session.story.outline(), |buffer| session.story.since(buffer));
        let waiting = session.story.transcript().waiting_rows();
        let (mut lines, is_cut) = last_rows(story, room.saturating_sub(waiting.len()).max(1));
        if is_cut && buffer.is_none() {
            lines.insert(0, format!("… {} shows it all", self.editor.way_to(Key::Transcript)));
        }
        if buffer.is_some() && !lines.is_empty() {
            lines.push(format!("→ {} brings this into the transcript", self.editor.way_to_reload()));
        }
        lines.extend(waiting.iter().map(|row| row.clip(WIDTH).render(false)));
        lines.join("\n")
    }

    fn status(&self, is_prompt: bool) -> String {
        let place = self.folder_name().map(|name| format!(" · in {name}")).unwrap_or_default();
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
        let tokens = state.usage.input_tokens.saturating_add(state.usage.output_tokens);
        parts.extend((tokens > 0).then(|| format!("{} tokens", words::tokens(tokens))));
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
        format!("{first} · {} for more", self.editor.way_to_actions())
    }
}

/// On the last line, where the cursor usually is. At the start of a line that wraps, it would cut that in two.
fn anchor(text: &str) -> Range {
    let (line, last) = text.lines().enumerate().last().unwrap_or_default();
    // Bytes are at or past the line's end in every encoding, and LSP takes that for the end.
    let place = Position::new(line as u32, if last.len() > WIDTH / 2 { last.len() as u32 } else { 0 });
    Range::new(place, place)
}

/// A command, on one line.
pub fn short(command: &str) -> String {
    Line::start_of(style::PLAIN, &reveal(command)).clip(60).render(false)
}

/// One line, until all is done.
fn todos(todos: &[Todo]) -> String {
    let with = |status| todos.iter().filter(move |todo| todo.status == status);
    let next = with(TodoStatus::Doing).chain(with(TodoStatus::Pending)).next();
    let done = with(TodoStatus::Done).count();
    next.map(|next| format!("To do ({done} of {} done): {}", todos.len(), next.text)).unwrap_or_default()
}

fn rows_of(line: &str) -> usize {
    line.chars().count().div_ceil(WIDTH).max(1)
}

/// Whole lines.
fn first_rows(text: &str, most: usize) -> &str {
    let mut rows = 0;
    let fitting = text.split_inclusive('\n').take_while(|line| {
        rows += rows_of(line);
        rows <= most
    });
    &text[..fitting.map(str::len).sum()]
}

/// Also says whether anything is left out.
fn last_rows(text: &str, mut room: usize) -> (Vec<String>, bool) {
    let (mut lines, mut is_cut) = (Vec::new(), false);
    for line in text.trim_matches('\n').lines().rev() {
        if rows_of(line) > room {
            let end = &line[line.floor_char_boundary(line.len() - room * WIDTH)..];
            let end = end.find(' ').filter(|space| *space < WIDTH / 4).map_or(end, |space| &end[space..]);
            lines.extend((room > 0).then(|| format!("…{end}")));
            is_cut = true;
            break;
        }
        room -= rows_of(line);
        lines.push(line.replace('\t', "    "));
    }
    lines.pop_if(|first| first.is_empty());
    lines.reverse();
    (lines, is_cut)
}
