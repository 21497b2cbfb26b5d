//! Sessions, in a list or by name.

use sidekeep_protocol::facts::{Todo, TodoStatus};
use sidekeep_protocol::{Assist, BackgroundCommand, SessionSummary, Status};

use super::{Line, style, words};

const TITLE_WIDTH: usize = 80;

/// The table is empty if there are no sessions. `room` is the number of columns that a row may fill.
pub fn table(sessions: &[SessionSummary], room: usize) -> Vec<Line> {
    let Some(width) = sessions.iter().map(|session| session.session_id.0.len().max(7)).max() else {
        return Vec::new();
    };
    let heading = format!("{:width$}  {:11}  {:9}  TITLE", "SESSION", "STATUS", "UPDATED");
    let mut lines = vec![Line::of(style::DIM, heading)];
    for session in sessions {
        let (colour, status) = match session.status {
            Status::Idle if session.archived => (style::DIM, "archived"),
            status => (style::of_status(status), words::status(status)),
        };
        let row = Line::of(style::ACCENT, format!("{:width$}  ", session.session_id))
            .and(colour, format!("{status:11}  "))
            .and(style::DIM, format!("{:9}  ", words::age(session.updated_at)));
        lines.push(row.then(Line::of(style::PLAIN, &session.title).clip(TITLE_WIDTH)));
        for standing in session.detail.iter().chain(&session.recap) {
            let rows = Line::of(style::DIM, standing).wrap(room.saturating_sub(width + 4).max(20));
            for (number, row) in rows.into_iter().enumerate() {
                let mark = if number == 0 { '└' } else { ' ' };
                lines.push(Line::of(style::DIM, format!("{:width$}  {mark} ", "")).then(row));
            }
        }
        let margin = Line::of(style::DIM, format!("{:width$}  & ", ""));
        let running = session.background.iter().map(|command| margin.clone().then(background(command)));
        lines.extend(running.map(|row| row.clip(room)));
    }
    lines
}

pub fn background(BackgroundCommand { id, command }: &BackgroundCommand) -> Line {
    Line::of(style::ACCENT, format!("{id}  ")).then(Line::start_of(style::PLAIN, command))
}

pub fn todo(Todo { text, status }: &Todo) -> Line {
    let (mark, body) = match status {
        TodoStatus::Done => (Line::of(style::GOOD, "✓ "), style::DIM),
        TodoStatus::Doing => (Line::of(style::ACCENT, "▸ "), style::BOLD),
        TodoStatus::Pending => (Line::of(style::DIM, "○ "), style::PLAIN),
    };
    mark.then(Line::start_of(body, text))
}

/// The recap, and under it any suggestion.
pub fn assist(Assist { recap, suggestion, .. }: &Assist) -> Vec<Line> {
    let recap = (!recap.is_empty()).then(|| Line::of(style::PLAIN, recap));
    let lead = Line::of(style::DIM, "Suggested next: ");
    let suggestion = (!suggestion.is_empty()).then(|| lead.and(style::PLAIN, suggestion.replace('\n', " ")));
    recap.into_iter().chain(suggestion).collect()
}

/// Names a session, for use in a sentence.
pub fn name(SessionSummary { session_id, title, .. }: &SessionSummary) -> String {
    if title.is_empty() {
        format!("session {session_id}")
    } else {
        format!("session {session_id} (\"{title}\")")
    }
}

pub fn pins(pins: &[String]) -> Vec<Line> {
    let heading = if pins.is_empty() { "Nothing is pinned." } else { "Pinned, so always before the model:" };
    let mut lines = vec![Line::of(style::DIM, heading)];
    for (number, pin) in (1..).zip(pins) {
        let mut lead = Some(format!("{number:>3}  "));
        let row = |line| {
            Line::of(style::ACCENT, format!("{:5}", lead.take().unwrap_or_default())).and(style::PLAIN, line)
        };
        lines.extend(pin.lines().map(row));
    }
    lines
}
