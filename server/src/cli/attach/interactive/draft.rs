//! Keeps what has been written and not sent, for the session that it was written in.

use std::time::Duration;

use serde_json::Value;
use sidekeep_protocol::SessionId;
use sidekeep_protocol::methods::{Front, HunkComment, PromptDraft, ReadDraft, SaveDraft};
use tokio::time::timeout;

use super::Terminal;

/// A draft is written at once, but its answer waits its turn behind those of a service that may hang.
const PATIENCE: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Draft {
    session: Option<SessionId>,
    /// What was last read or saved.
    saved: PromptDraft,
    must_save_again: bool,
    /// The comments on hunks.
    pub comments: Vec<HunkComment>,
}

impl Draft {
    /// Makes the next save write the draft even if it is unchanged, since another window may have taken it over and
    /// cleared it.
    pub fn renew(&mut self) {
        self.must_save_again = self.saved != PromptDraft::default();
    }
}

impl Terminal<'_, '_> {
    /// Puts the draft of the session on show in the input.
    pub(super) async fn load_draft(&mut self) {
        let session = self.chat.session.clone();
        let request = ReadDraft { session_id: session.clone(), front: Some(Front::Terminal) };
        let saved = self.chat.client.call(&request).await.unwrap_or_default();
        if !saved.text.is_empty() {
            self.editor.restore(&saved.text);
        }
        self.chat.attachments.extend(saved.attachments.iter().cloned());
        self.draft = Draft { session, comments: saved.comments.clone(), saved, must_save_again: false };
    }

    /// A prompt that the service has not yet accepted is still a part of the draft.
    pub(super) async fn save_draft(&mut self) {
        let (mut texts, mut attachments) = self.chat.unconfirmed_prompts();
        texts.extend((!self.editor.is_empty()).then(|| self.editor.text().to_owned()));
        attachments.extend(self.chat.attachments.iter().cloned());
        let mut comments = self.draft.comments.clone();
        self.review.iter().for_each(|review| review.add_unfinished_comment(&mut comments));
        self.write_draft(PromptDraft { text: texts.join("\n\n"), attachments, comments }).await;
    }

    /// Leaves the input with the session that was on show, with these `attachments`, and takes up that of the new one.
    pub(super) async fn exchange_draft(&mut self, attachments: Vec<Value>) {
        let (text, comments) = (self.editor.take().text, std::mem::take(&mut self.draft.comments));
        self.draft.renew();
        if !self.write_draft(PromptDraft { text: text.clone(), attachments, comments }).await {
            self.editor.remember(&text);
        }
        self.load_draft().await;
    }

    /// The input stays as it is, and belongs to the session on show from now on.
    pub(super) async fn carry_draft(&mut self) {
        self.write_draft(PromptDraft::default()).await;
        self.draft = Draft { session: self.chat.session.clone(), ..Draft::default() };
        self.save_draft().await;
    }

    /// Returns whether the draft is safe.
    async fn write_draft(&mut self, draft: PromptDraft) -> bool {
        if !std::mem::take(&mut self.draft.must_save_again) && draft == self.draft.saved {
            return true;
        }
        let PromptDraft { text, attachments, comments } = draft.clone();
        let request = SaveDraft {
            session_id: self.draft.session.clone(),
            front: Some(Front::Terminal),
            text,
            attachments: Some(attachments),
            comments: Some(comments),
        };
        if let Ok(Err(refusal)) = timeout(PATIENCE, self.chat.client.call(&request)).await {
            self.flash = Some(format!("The draft is not saved: {refusal}"));
            self.chat.transcript.screen.touch();
            return false;
        }
        self.draft.saved = draft;
        true
    }
}
