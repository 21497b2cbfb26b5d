//! Turns an order into requests.

use std::path::PathBuf;

use lsp_types::MessageType;
use sidekeep_host::resolved;
use sidekeep_protocol::facts::{Decision, Mode};
use sidekeep_protocol::methods::{
    AnswerQuestion, Compact, CreateCheckpoint, DismissSuggestion, Fork, Grant, Interrupt, Method, Resume,
    SetMode, SetModel, StopCommand, Succeed, Tree,
};
use sidekeep_protocol::{Refusal, Sequence, SessionId};

use super::chat::{Chat, Rewrite};
use super::followed::Story;
use super::invalid;
use super::order::{Order, Subject, Verb};
use super::pages::{self, Page};
use crate::cli::past::{points, revert};
use crate::show::changes;

impl Chat {
    pub async fn obey(&mut self, order: Order) -> Result<(), Refusal> {
        // "/allow but not that file" is no consent.
        if !order.text.is_empty() && !order.verb.takes_text() {
            return Err(invalid(format!("/{} takes no text", order.verb.name())));
        }
        if let Some(Subject::Code { uri, .. }) = &order.subject
            && let Ok(file) = uri.to_file_path()
        {
            self.enter_home_of(&resolved(&file)).await?;
        }
        if !matches!(order.verb, Verb::New | Verb::Switch | Verb::Sessions | Verb::Folder) {
            self.choose().await?;
        }
        let Order { verb, text, subject, attachments } = order;
        let given = Some(text.clone()).filter(|text| !text.is_empty());
        let current = self.session.as_ref().map(|session| session.id.clone());
        if matches!(&subject, Some(Subject::Session(listed)) if Some(listed) != current.as_ref()) {
            return Err(invalid("that list is of another session; switch back, or open it again"));
        }
        let session = || {
            current.clone().ok_or_else(|| invalid("there is no session yet; your first prompt begins one"))
        };
        match verb {
            Verb::Prompt => {
                for attachment in attachments {
                    self.attachments.retain(|other| *other != attachment);
                    self.attachments.push(attachment);
                }
                if !text.is_empty() {
                    self.rewrite = Some(Rewrite::Fill(text));
                }
                self.show_prompt()
            }
            Verb::Send | Verb::Queue if text.is_empty() => self.send_typed(verb).await,
            Verb::Send | Verb::Queue => self.send(verb, text, &attachments).await,
            Verb::Image => self.attach_image(&text),
            Verb::Unattach => {
                self.attachments.clear();
                Ok(())
            }
            Verb::Interrupt => self.change(Interrupt { session_id: session()?, turn_id: None }).await,
            Verb::Resume => self.change(Resume { session_id: session()? }).await,
            Verb::Stop => self.change(StopCommand { session_id: session()?, id: text }).await,
            Verb::Allow => self.answer(session()?, subject, Some(Decision::Once), None).await,
            Verb::Always => self.answer(session()?, subject, Some(Decision::Always), None).await,
            Verb::Deny => self.answer(session()?, subject, Some(Decision::Deny), given).await,
            Verb::Answer => self.answer(session()?, subject, None, given).await,
            Verb::Accept => self.accept(),
            Verb::Dismiss => {
                let assist = self.session.as_ref().and_then(|session| session.state.assist.as_ref());
                let for_message_id = assist.map(|assist| assist.for_message_id.clone());
                self.change(DismissSuggestion { session_id: session()?, for_message_id }).await
            }
            Verb::Transcript => {
                self.show_transcript(given.map_or_else(session, |id| Ok(SessionId(id)))?).await
            }
            Verb::Diff => {
                let page = pages::diff(&mut self.client, session()?, text == "all").await?;
                self.open(page)
            }
            Verb::New => self.switch(None).await,
            Verb::Switch if !text.is_empty() => self.switch(Some(&SessionId(text))).await,
            Verb::Sessions | Verb::Switch => {
                let page = pages::sessions(&mut self.client, current.as_ref()).await?;
                self.open(page)
            }
            Verb::Folder if text.is_empty() => self.open(pages::folders(&self.roots, &self.target.workspace)),
            Verb::Folder => {
                self.enter_named(&text).await?;
                self.show_prompt()
            }
            Verb::Effort if !text.is_empty() => {
                let session_id = self.begun().await?;
                self.change(SetModel { session_id, model: None, effort: given }).await?;
                self.show_prompt()
            }
            Verb::Model | Verb::Effort => self.set_model(given).await,
            Verb::Plan => {
                let mode = if self.is_planning() { Mode::Normal } else { Mode::Plan };
                let session_id = self.begun().await?;
                self.change(SetMode { session_id, mode }).await
            }
            Verb::Commands => {
                let page = pages::commands(&mut self.client).await?;
                self.open(page)
            }
            Verb::Compact => self.change(Compact { session_id: session()? }).await,
            Verb::Checkpoint => {
                self.change(CreateCheckpoint { session_id: session()?, label: given }).await?;
                self.report(MessageType::INFO, "made a checkpoint");
                Ok(())
            }
            Verb::Fork => self.fork(session()?, given).await,
            Verb::Revert if !text.is_empty() => {
                let (point, flags) = text.split_at(text.find("--").unwrap_or(text.len()));
                let to = points::resolve(&mut self.client, &session()?, point.trim()).await?;
                self.revert(session()?, to, flags).await
            }
            Verb::History | Verb::Revert => {
                let page = pages::history(&mut self.client, session()?).await?;
                self.open(page)
            }
            Verb::Undo => {
                let last = points::last_prompt(&mut self.client, &session()?).await?;
                self.revert(session()?, last.sequence, &text).await
            }
            Verb::Events => {
                let page = pages::events(&mut self.client, session()?, &text).await?;
                self.open(page)
            }
            Verb::Tree => self.show_tree(session()?).await,
            Verb::Handover | Verb::Succeed if text.is_empty() => self.show_tree(session()?).await,
            Verb::Handover => {
                let page = pages::handover(&mut self.client, SessionId(text)).await?;
                self.open(page)
            }
            Verb::Succeed => {
                self.succeed(&text, subject).await?;
                self.show_tree(session()?).await
            }
        }
    }

    /// For a change that its own event will show.
    async fn change(&mut self, request: impl Method) -> Result<(), Refusal> {
        self.client.call(&request).await.map(drop)
    }

    async fn answer(
        &mut self,
        session_id: SessionId,
        subject: Option<Subject>,
        decision: Option<Decision>,
        text: Option<String>,
    ) -> Result<(), Refusal> {
        let (question_id, option) = match (subject, self.question()) {
            (Some(Subject::Option { question, option }), _) => (question, Some(option)),
            (_, Some(shown)) if decision == Some(Decision::Deny) || self.is_readable(shown) => {
                (shown.question_id.clone(), decision.map(|decision| decision.name().to_owned()))
            }
            (_, Some(_)) => {
                return Err(invalid(
                    "the panel has only part of the question; read it in the transcript first",
                ));
            }
            (_, None) => return Err(invalid("no question is waiting")),
        };
        self.change(AnswerQuestion { session_id, question_id, option, text }).await
    }

    /// A typed rule goes on top of the node's own, without which its successor would block as before.
    async fn succeed(&mut self, text: &str, subject: Option<Subject>) -> Result<(), Refusal> {
        let (node, rule) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
        let node_id = SessionId::from(node);
        let rules = match subject {
            Some(Subject::Grant(rules)) => rules,
            _ => {
                let nodes = self.client.call(&Tree { session_id: node_id.clone() }).await?.nodes;
                let earlier =
                    nodes.into_iter().filter(|node| node.node_id == node_id).flat_map(|node| node.grant);
                earlier.chain(Some(rule.trim().to_owned()).filter(|rule| !rule.is_empty())).collect()
            }
        };
        let grant = (!rules.is_empty()).then_some(Grant::Rules(rules));
        self.change(Succeed { node_id, patch: None, grant }).await
    }

    fn accept(&mut self) -> Result<(), Refusal> {
        let suggestion =
            self.suggestion().ok_or_else(|| invalid("there is no suggestion, or the prompt is not empty"))?;
        self.rewrite = Some(Rewrite::Fill(suggestion.to_owned()));
        self.show_prompt()
    }

    async fn switch(&mut self, id: Option<&SessionId>) -> Result<(), Refusal> {
        self.follow(id).await?;
        self.show_prompt()
    }

    async fn set_model(&mut self, model: Option<String>) -> Result<(), Refusal> {
        match (model, &self.session) {
            (None, session) => {
                let page =
                    pages::models(&mut self.client, session.as_ref().map(|session| &session.state)).await?;
                return self.open(page);
            }
            (Some(model), None) => drop(self.begin(model).await?),
            (Some(model), Some(session)) => {
                self.change(SetModel { session_id: session.id.clone(), model: Some(model), effort: None })
                    .await?
            }
        }
        self.show_prompt()
    }

    async fn fork(&mut self, session_id: SessionId, point: Option<String>) -> Result<(), Refusal> {
        let at_sequence = match point {
            Some(point) => Some(points::resolve(&mut self.client, &session_id, &point).await?),
            None => None,
        };
        let fork = self.client.call(&Fork { session_id, at_sequence, title: None }).await?.session_id;
        self.report(MessageType::INFO, "now in a fork; the files stay as they are");
        self.switch(Some(&fork)).await
    }

    async fn revert(&mut self, id: SessionId, to: Sequence, flags: &str) -> Result<(), Refusal> {
        let request = revert::with_flags(id, to, flags)?;
        let done = self.client.call(&request).await?;
        let report =
            changes::report(&request, &done, |again| format!("/revert {}", revert::arguments(again)));
        if let Some(session) = &mut self.session {
            session.story.tell(|transcript| {
                transcript.reported_reverts.extend(done.undo_sequence);
                transcript.set_apart();
                report.iter().for_each(|line| transcript.screen.print(line));
            });
        }
        self.show_prompt()
    }

    async fn show_transcript(&mut self, id: SessionId) -> Result<(), Refusal> {
        let Some(session) = self.session.as_ref().filter(|session| session.id == id) else {
            let story = Story::read(&mut self.client, &id, None).await?;
            return self.open(Page::at_end(format!("transcript-{id}.md"), story.page()));
        };
        let page = Page::at_end("transcript.md".to_owned(), session.story.page());
        self.transcript = Some(self.show(page)?);
        Ok(())
    }

    async fn show_tree(&mut self, id: SessionId) -> Result<(), Refusal> {
        let page = pages::tree(&mut self.client, id).await?;
        self.open(page)
    }

    fn open(&mut self, page: Page) -> Result<(), Refusal> {
        if !page.actions.is_empty() {
            self.report(
                MessageType::INFO,
                format!("{} acts on the cursor's line", self.editor.way_to_actions()),
            );
        }
        self.show(page).map(drop)
    }

    fn show(&mut self, page: Page) -> Result<PathBuf, Refusal> {
        let cursor = page.cursor;
        let file = self.files.add(page).map_err(|error| self.unwritable(&error))?;
        self.editor.show(&file, Some(cursor));
        Ok(file)
    }
}
