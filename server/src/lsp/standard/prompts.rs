//! Sending prompts, so that nothing typed is lost.

use lsp_types::MessageType;
use serde_json::json;
use sidekeep_protocol::facts::{Attachment, AttachmentKind, Delivery};
use sidekeep_protocol::methods::{CreateSession, HunkComment, Prompt};
use sidekeep_protocol::{Refusal, SessionId};

use super::chat::{Chat, Rewrite};
use super::commands::Source;
use super::editor::Key;
use super::order::Order;
use super::{code, invalid};

impl Chat {
    /// Sends what is in the prompt, or runs it if it is a command.
    pub(super) async fn send_typed(&mut self, delivery: Delivery) -> Result<(), Refusal> {
        let typed = self.files.typed().replace("\r\n", "\n");
        if let Some(comment) = self.draft.commenting.take() {
            return self.end_comment(HunkComment { text: typed, ..comment }).await;
        }
        if typed.is_empty() && self.draft.comments.is_empty() {
            self.report(MessageType::INFO, "write a prompt first");
            return self.show_prompt();
        }
        // A prompt that is not open has none of the draft's text, which then stays.
        if !typed.is_empty() {
            self.set_prompt(String::new());
        }
        let sent = match typed.starts_with('/') {
            true => self.run_command(Order::new(&typed), Source::Prompt(delivery)).await,
            false => self.send_with_waiting(typed.clone(), delivery).await,
        };
        if sent.is_err() && !typed.is_empty() {
            self.draft.text.clone_from(&typed);
            self.rewrite = Some(Rewrite::Restore(typed));
        }
        sent?;
        self.files.empty_prompt().map_err(|error| self.unwritable(&error))
    }

    /// Sends a prompt with the comments and the attachments that wait for it.
    pub(super) async fn send_with_waiting(
        &mut self,
        text: String,
        delivery: Delivery,
    ) -> Result<(), Refusal> {
        if !self.draft.comments.is_empty() {
            return self.send_comments(text, delivery).await;
        }
        self.send(text, delivery, &self.draft.attachments.clone()).await?;
        self.draft.attachments.clear();
        Ok(())
    }

    pub(super) async fn send(
        &mut self,
        text: String,
        delivery: Delivery,
        attachments: &[Attachment],
    ) -> Result<(), Refusal> {
        let session = self.session_or_new().await?;
        let prompt = Prompt {
            delivery: Some(delivery),
            attachments: Some(attachments.iter().map(|attachment| json!(self.as_sent(attachment))).collect()),
            ..Prompt::new(session, text)
        };
        self.client.call(&prompt).await.map(drop)
    }

    /// The service reads the picture when the prompt is sent.
    pub(super) fn attach_image(&mut self, name: &str) -> Result<(), Refusal> {
        let at_home = name.strip_prefix("~/").zip(std::env::home_dir()).map(|(rest, home)| home.join(rest));
        let file = at_home.unwrap_or_else(|| self.target.workspace.join(name));
        if !file.is_file() {
            return Err(invalid(format!(
                "that takes the path of a picture, and {} is no file",
                file.display()
            )));
        }
        self.draft.attachments.push(code::attachment(AttachmentKind::Image, &file.display().to_string()));
        self.show_prompt()
    }

    async fn session_or_new(&mut self) -> Result<SessionId, Refusal> {
        if let Some(session) = &self.session {
            return Ok(session.id.clone());
        }
        // Asking for the default model refuses at once where there is none, and leaves no session.
        let id =
            self.client.call(&CreateSession { title: None, model: Some(String::new()) }).await?.session_id;
        self.follow(Some(&id)).await.map(|()| id)
    }

    /// The code stays in view. LSP does not tell whether a prompt that is open can be seen, so that is left alone.
    pub(super) fn show_prompt_beside(&mut self) -> Result<(), Refusal> {
        if self.editor.splits() && self.files.open.contains_key(&self.files.prompt) {
            let way = self.editor.way_to(Key::Split);
            self.report(MessageType::INFO, format!("attached · write in the prompt, which {way} opens"));
            return Ok(());
        }
        self.files.create_prompt().map_err(|error| self.unwritable(&error))?;
        self.editor.show_beside(&self.files.prompt);
        Ok(())
    }

    pub(super) fn show_prompt(&mut self) -> Result<(), Refusal> {
        self.is_at_panel = true;
        self.files.create_prompt().map_err(|error| self.unwritable(&error))?;
        self.editor.show(&self.files.prompt, None);
        Ok(())
    }
}
