//! What has been written for a session and not sent. It is kept in the store, and the prompt shows that of the session.

use serde_json::json;
use sidekeep_protocol::facts::Attachment;
use sidekeep_protocol::methods::{Front, HunkComment, ReadDraft, SaveDraft};
use sidekeep_protocol::{ErrorCode, Refusal, SessionId};

use super::chat::{Chat, Rewrite};

#[derive(Default)]
pub struct Draft {
    pub text: String,
    pub attachments: Vec<Attachment>,
    pub comments: Vec<HunkComment>,
    /// While the prompt is used for a comment, `text` waits, and this is what the comment is on.
    pub commenting: Option<HunkComment>,
    /// This is absent until it is settled which session is on show.
    kept: Option<Kept>,
}

/// What the store has.
struct Kept {
    /// This is absent for the session that is not yet begun.
    session: Option<SessionId>,
    content: serde_json::Value,
}

impl Draft {
    fn request(&self, session_id: Option<SessionId>) -> SaveDraft {
        SaveDraft {
            session_id,
            front: Some(Front::Lsp),
            text: self.text.clone(),
            attachments: Some(self.attachments.iter().map(|attachment| json!(attachment)).collect()),
            comments: Some(self.with_unfinished_comment()),
        }
    }

    /// What has been written of a comment stands for the earlier one on the same change.
    fn with_unfinished_comment(&self) -> Vec<HunkComment> {
        let mut comments = self.comments.clone();
        if let Some(new) = self.commenting.as_ref().filter(|new| !new.text.is_empty()) {
            comments.retain(|old| (&old.path, &old.hunk) != (&new.path, &new.hunk));
            comments.push(new.clone());
        }
        comments
    }

    /// The prompt is no longer used for the comment, which waits with the others as far as it was written.
    pub fn put_comment_aside(&mut self) {
        self.comments = self.with_unfinished_comment();
        self.commenting = None;
    }
}

impl Chat {
    pub async fn save_draft(&mut self) -> Result<(), Refusal> {
        let Some(kept) = &self.draft.kept else { return Ok(()) };
        let request = self.draft.request(kept.session.clone());
        let content = json!(request);
        if content != kept.content {
            self.client.call(&request).await?;
            self.draft.kept = Some(Kept { session: request.session_id, content });
        }
        Ok(())
    }

    /// Saves the draft even if it is unchanged, since another window may have taken it over and cleared it.
    pub async fn secure_draft(&mut self) -> Result<(), Refusal> {
        let Draft { text, attachments, comments, kept, .. } = &mut self.draft;
        let is_empty = text.is_empty() && attachments.is_empty() && comments.is_empty();
        if let Some(kept) = kept.as_mut().filter(|_| !is_empty) {
            kept.content = serde_json::Value::Null;
        }
        match self.save_draft().await {
            // The draft of a deleted session goes with it.
            Err(refusal) if refusal.code == ErrorCode::SessionNotFound => Ok(()),
            saved => saved,
        }
    }

    /// Keeps the draft for its session, and empties the prompt.
    pub async fn leave_draft(&mut self) -> Result<(), Refusal> {
        if self.draft.kept.is_some() {
            self.secure_draft().await?;
            self.draft = Draft::default();
            self.set_prompt(String::new());
        }
        Ok(())
    }

    /// Brings back the draft of the session on show. What was written before that was settled comes after it.
    pub async fn take_up_draft(&mut self) -> Result<(), Refusal> {
        let session = self.session.as_ref().map(|session| session.id.clone());
        // A session with no title has just been made for the draft, by a prompt or by a command such as `/model`.
        let is_new = self.session.as_ref().is_some_and(|session| session.state.title.is_empty());
        match &self.draft.kept {
            Some(kept) if kept.session == session => return Ok(()),
            Some(Kept { session: None, .. }) if is_new => {
                self.client.call(&Draft::default().request(None)).await?;
            }
            _ => self.leave_draft().await?,
        }
        let read =
            self.client.call(&ReadDraft { session_id: session.clone(), front: Some(Front::Lsp) }).await?;
        let attachments = read.attachments.into_iter().filter_map(|it| serde_json::from_value(it).ok());
        let stored = Draft {
            text: read.text,
            attachments: attachments.collect(),
            comments: read.comments,
            ..Draft::default()
        };
        self.draft.kept = Some(Kept { content: json!(stored.request(session.clone())), session });
        self.draft.attachments.splice(..0, stored.attachments);
        self.draft.comments.splice(..0, stored.comments);
        self.put_first(&stored.text);
        Ok(())
    }

    /// Puts a text before what has been written.
    pub fn put_first(&mut self, text: &str) {
        match self.draft.text.as_str() {
            written if text.is_empty() || text == written => {}
            "" => self.set_prompt(text.to_owned()),
            written => self.set_prompt(format!("{text}\n\n{written}")),
        }
    }

    pub fn set_prompt(&mut self, text: String) {
        if self.draft.commenting.is_none() {
            self.show_in_prompt(text.clone());
        }
        self.draft.text = text;
    }

    /// A prompt that is not open gets the draft when it is.
    pub fn show_in_prompt(&mut self, with: String) {
        let sent = match self.rewrite.take() {
            Some(Rewrite::Replace { sent, .. }) => sent,
            _ => self.files.typed().to_owned(),
        };
        let is_news =
            self.files.open.contains_key(&self.files.prompt) && !(sent.is_empty() && with.is_empty());
        self.rewrite = is_news.then_some(Rewrite::Replace { sent, with });
    }

    /// The editor has opened the prompt, with whatever its file held.
    pub fn prompt_opened(&mut self) {
        let typed = self.files.typed().to_owned();
        let wanted = self.draft.commenting.as_ref().map_or(&self.draft.text, |comment| &comment.text).clone();
        if typed.is_empty() {
            self.show_in_prompt(wanted);
        } else if self.draft.commenting.is_none() {
            self.draft.text = typed;
            self.put_first(&wanted);
        }
    }

    /// Helix's key for sending empties the prompt by itself, which must not empty a draft that is on its way there.
    pub fn prompt_changed(&mut self) {
        let typed = self.files.typed();
        self.rewrite.take_if(|rewrite| matches!(rewrite, Rewrite::Sent { .. }) && !typed.is_empty());
        if !(typed.is_empty() && self.rewrite.is_some()) {
            let Draft { text, commenting, .. } = &mut self.draft;
            typed.clone_into(commenting.as_mut().map_or(text, |comment| &mut comment.text));
        }
    }
}
