//! The recap and the suggestion. The service says when they are stale, so nothing here judges that.

use sidekeep_protocol::Assist;
use sidekeep_protocol::methods::DismissSuggestion;

use super::chat::{Chat, Sent};
use crate::show::{Line, sessions, style};

const MARK: &str = "※";

impl Chat<'_> {
    /// The suggestion is offered only while nothing that would outdate it is on its way.
    pub fn suggestion(&self) -> Option<&str> {
        let assist = self.assist.as_ref().filter(|_| !self.is_busy())?;
        Some(assist.suggestion.as_str()).filter(|suggestion| !suggestion.is_empty())
    }

    /// The recap is drawn in live rows, so that a stale one leaves nothing behind.
    pub fn recap_rows(&self, width: usize) -> Vec<Line> {
        let recap = match &self.assist {
            Some(assist) if !assist.recap.is_empty() => &assist.recap,
            _ => return Vec::new(),
        };
        let rows = Line::of(style::DIM.italic(), recap).wrap(width.saturating_sub(2).max(8));
        let lead = |number| Line::of(style::ACCENT, format!("{} ", if number == 0 { MARK } else { " " }));
        rows.into_iter().enumerate().map(|(number, row)| lead(number).then(row)).collect()
    }

    /// Without live rows, each new recap is printed once.
    pub(super) fn take_assist(&mut self, assist: Option<Assist>) {
        let is_new =
            |new: &&Assist| self.assist.as_ref().is_none_or(|old| old.generated_at != new.generated_at);
        if let Some(new) = assist.as_ref().filter(is_new).filter(|_| !self.transcript.screen.is_live()) {
            let lines: Vec<_> = sessions::assist(new).iter().map(|line| line.render(false)).collect();
            if !lines.is_empty() {
                self.transcript.note(style::DIM, MARK, &lines.join("\n"));
            }
        }
        self.assist = assist;
    }

    pub async fn dismiss_suggestion(&mut self) {
        if let Some(Assist { session_id, for_message_id, .. }) = self.assist.clone() {
            let request = DismissSuggestion { session_id, for_message_id: Some(for_message_id) };
            self.send(&request, Sent::Dismissal).await;
        }
    }
}
