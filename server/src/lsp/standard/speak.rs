//! Sending prompts, so that nothing typed is lost.

use lsp_types::MessageType;
use serde_json::json;
use sidekeep_protocol::facts::{Attachment, AttachmentKind, Delivery};
use sidekeep_protocol::methods::{CreateSession, Prompt};
use sidekeep_protocol::{Refusal, SessionId};

use super::chat::{Chat, Rewrite};
use super::order::{Order, Verb};
use super::{code, invalid};

impl Chat {
    /// Sends what is in the prompt, or obeys it if it is one of our slash commands.
    pub(super) async fn send_typed(&mut self, verb: Verb) -> Result<(), Refusal> {
        let typed = self.files.typed().replace("\r\n", "\n");
        if typed.is_empty() {
            self.report(MessageType::INFO, "write a prompt first");
            return self.show_prompt();
        }
        self.rewrite = Some(Rewrite::Clear(self.files.typed().to_owned()));
        let order = Order::from_prompt(&typed).unwrap_or_else(|| Order::new(verb, &typed));
        let sent = match order.verb {
            Verb::Send | Verb::Queue if order.text.is_empty() => {
                Err(invalid("that takes the text of a prompt"))
            }
            Verb::Send | Verb::Queue => {
                let sent = self.send(order.verb, order.text, &self.attachments.clone()).await;
                sent.inspect(|()| self.attachments.clear())
            }
            _ => Box::pin(self.obey(order)).await,
        };
        match sent {
            Ok(()) => self.files.empty_prompt().map_err(|error| self.unwritable(&error)),
            Err(refusal) => {
                self.rewrite = Some(Rewrite::Fill(typed));
                Err(refusal)
            }
        }
    }

    pub(super) async fn send(
        &mut self,
        verb: Verb,
        text: String,
        attachments: &[Attachment],
    ) -> Result<(), Refusal> {
        let session = self.begun().await?;
        let prompt = Prompt {
            delivery: Some(if verb == Verb::Queue { Delivery::Queue } else { Delivery::Steer }),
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

    /// The session, which is made now if there is none.
    pub(super) async fn begun(&mut self) -> Result<SessionId, Refusal> {
        match &self.session {
            Some(session) => Ok(session.id.clone()),
            // Asking for the default model refuses at once where there is none, and leaves no session.
            None => self.begin(String::new()).await,
        }
    }

    pub(super) async fn begin(&mut self, model: String) -> Result<SessionId, Refusal> {
        let id =
            self.client.call(&CreateSession { model: Some(model), ..Default::default() }).await?.session_id;
        self.follow(Some(&id)).await.map(|()| id)
    }

    pub(super) fn show_prompt(&self) -> Result<(), Refusal> {
        self.files.create_prompt().map_err(|error| self.unwritable(&error))?;
        self.editor.show(&self.files.prompt, None);
        Ok(())
    }
}
