//! Shows each reply once, whichever mix of drafts, deltas and events brings it.

use sidekeep_protocol::ReplyId;
use sidekeep_protocol::notifications::DeltaKind;

use super::prose::Prose;
use super::{Line, Screen, style};

/// Rows of text in passing: reasoning, or a reply that may yet prove to be the answer.
const PASSING_ROWS: usize = 4;

pub struct Reply {
    pub id: ReplyId,
    text: String,
    reasoning: String,
    /// `None` if the text is only shown in passing.
    prose: Option<Prose>,
}

impl Reply {
    pub fn new(id: ReplyId, stays: bool) -> Self {
        Self { id, text: String::new(), reasoning: String::new(), prose: stays.then(Prose::default) }
    }

    /// What is known already is skipped. So is a piece after a gap, which the reply's event fills.
    pub fn extend(&mut self, kind: DeltaKind, offset: usize, piece: &str, screen: &mut Screen) {
        let known = match kind {
            DeltaKind::Text => &mut self.text,
            DeltaKind::Reasoning => &mut self.reasoning,
        };
        let Some(new) = known.len().checked_sub(offset).and_then(|seen| piece.get(seen..)) else { return };
        let was_blank = known.trim_start().is_empty();
        known.push_str(new);
        screen.touch();
        let new = if was_blank { new.trim_start() } else { new };
        if let (DeltaKind::Text, Some(prose), false) = (kind, &mut self.prose, new.is_empty()) {
            if was_blank {
                screen.gap();
            }
            prose.push(new, screen);
        }
    }

    /// Whether any of its text has been shown to stay.
    pub fn finish(self, screen: &mut Screen) -> bool {
        screen.touch();
        self.prose.filter(|_| !self.text.trim_start().is_empty()).map(|prose| prose.finish(screen)).is_some()
    }

    pub fn is_writing(&self) -> bool {
        !self.text.is_empty()
    }

    pub fn rows(&self, screen: &Screen) -> Vec<Line> {
        match &self.prose {
            _ if !self.is_writing() => passing(&self.reasoning, screen),
            Some(prose) => prose.rows(screen),
            None => passing(&self.text, screen),
        }
    }
}

fn passing(text: &str, screen: &Screen) -> Vec<Line> {
    // Steps of a fixed size keep the rows from shifting with each word.
    let tail = &text[text.floor_char_boundary(text.len().saturating_sub(2048) / 2048 * 2048)..];
    let lines = tail.lines().filter(|line| !line.trim().is_empty());
    let mut rows: Vec<Line> =
        lines.flat_map(|line| Line::of(style::DIM, line).wrap(screen.size().0)).collect();
    rows.drain(..rows.len().saturating_sub(PASSING_ROWS));
    if !rows.is_empty() && !screen.is_after_gap() {
        rows.insert(0, Line::default());
    }
    rows
}
