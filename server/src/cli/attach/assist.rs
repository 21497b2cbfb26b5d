//! The recap and the suggestion. The service says when they are stale, so nothing here judges that.

use sidekeep_protocol::methods::{DismissSuggestion, GenerateAssist};
use sidekeep_protocol::rpc::Answer;
use sidekeep_protocol::{Assist, SessionId};

use super::chat::{Chat, Sent};
use crate::cli::failure::Failure;
use crate::cli::{choice, recap};
use crate::client::news;
use crate::show::{Line, sessions, style};

const MARK: &str = "※";

impl Chat<'_> {
    /// Only while nothing that would outdate it is on its way.
    pub fn suggestion(&self) -> Option<&str> {
        let assist = self.assist.as_ref().filter(|_| !self.is_busy())?;
        Some(assist.suggestion.as_str()).filter(|suggestion| !suggestion.is_empty())
    }

    /// They are live rows, so that a stale recap leaves nothing behind.
    pub fn recap_rows(&self, width: usize) -> Vec<Line> {
        let recap = match &self.assist {
            _ if self.recapping.is_some() => "Writing a recap…",
            Some(assist) if !assist.recap.is_empty() => &assist.recap,
            _ => return Vec::new(),
        };
        let rows = Line::of(style::DIM.italic(), recap).wrap(width.saturating_sub(2).max(8));
        let lead = |number| Line::of(style::ACCENT, format!("{} ", if number == 0 { MARK } else { " " }));
        rows.into_iter().enumerate().map(|(number, row)| lead(number).then(row)).collect()
    }

    /// Without live rows, each new one is printed once.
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

    /// A fresh recap is on show already, so this always asks for a new one.
    pub(super) async fn recap(&mut self, id: SessionId, model: Option<String>) -> Result<(), Failure> {
        let state = choice::state(&mut self.client, &id).await?.state;
        if let Some(standing) = recap::standing(&mut self.client, &id, &state).await? {
            self.transcript.note(style::DIM, MARK, &standing);
        } else {
            let request = GenerateAssist { session_id: id, model };
            self.recapping = Some(news::start(&mut self.client, &request).await?);
        }
        Ok(())
    }

    pub(super) fn recapped(&mut self, answer: Answer) {
        self.recapping = None;
        match answer.and_then(|result| news::result::<GenerateAssist>(&result)) {
            // A terminal has it from the notification, which alone says whether it is still fresh.
            Ok(_) if self.transcript.screen.is_live() => {}
            Ok(assist) => self.take_assist(Some(assist)),
            // What the person has sent since is why it was given up.
            Err(_) if self.is_busy() => {}
            Err(refusal) => self.fail(refusal.into()),
        }
    }
}
