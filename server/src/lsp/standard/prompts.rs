//! Sending prompts, so that nothing typed is lost.

use lsp_types::MessageType;
use serde_json::json;
use sidekeep_protocol::facts::{Attachment, AttachmentKind, Delivery};
use sidekeep_protocol::methods::{CreateSession, Prompt};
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
        if typed.is_empty() {
            self.report(MessageType::INFO, "write a prompt first");
            return self.show_prompt();
        }
        self.rewrite = Some(Rewrite::Replace { sent: self.files.typed().to_owned(), with: String::new() });
        let sent = match typed.starts_with('/') {
            true => self.run_command(Order::new(&typed), Source::Prompt(delivery)).await,
            false => self.send_with_waiting(typed.clone(), delivery).await,
        };
        match sent {
            Ok(()) => self.files.empty_prompt().map_err(|error| self.unwritable(&error)),
            Err(refusal) => {
                self.rewrite = Some(Rewrite::Fill(typed));
                Err(refusal)
            }
        }
    }

    /// The text takes the place of a command that was just sent, and of no other text.
    pub(super) fn fill_prompt(&mut self, text: &str) {
        match &mut self.rewrite {
            _ if text.is_empty() => {}
            Some(Rewrite::Replace { with, .. }) => text.clone_into(with),
            other => *other = Some(Rewrite::Fill(text.to_owned())),
        }
    }

    /// Sends a prompt with the attachments that wait for it.
    pub(super) async fn send_with_waiting(
        &mut self,
        text: String,
        delivery: Delivery,
    ) -> Result<(), Refusal> {
        self.send(text, delivery, &self.attachments.clone()).await.inspect(|()| self.attachments.clear())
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

    /// The service reads it when the prompt is sent.
    pub(super) fn attach_image(&mut self, name: &str) -> Result<(), Refusal> {
        let at_home = name.strip_prefix("~/").zip(std::env::home_dir()).map(|(rest, home)| home.join(rest));
        let file = at_home.unwrap_or_else(|| self.target.workspace.join(name));
        if !file.is_file() {
            return Err(invalid(format!(
                "that takes the path of a picture, and {} is no file",
                file.display()
            )));
        }
        self.attachments.push(code::attachment(AttachmentKind::Image, &file.display().to_string()));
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

    pub(super) fn show_prompt(&self) -> Result<(), Refusal> {
        self.files.create_prompt().map_err(|error| self.unwritable(&error))?;
        self.editor.show(&self.files.prompt, None);
        Ok(())
    }
}
