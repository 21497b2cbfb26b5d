//! Runs a command, and shows its result as pages and in the panel. The commands themselves are in
//! `sidekeep-commands`.

use std::path::PathBuf;

use lsp_types::MessageType;
use sidekeep_host::resolved;
use sidekeep_protocol::facts::{Attachment, Decision, Delivery};
use sidekeep_protocol::methods::{AnswerQuestion, CommandResult, Front, FrontAction, RunCommand};
use sidekeep_protocol::transcript::Item;
use sidekeep_protocol::{QuestionId, QuestionKind, Refusal, Sequence, SessionId};

use super::chat::Chat;
use super::followed::Story;
use super::invalid;
use super::order::{Order, Subject};
use super::pages::{self, Page};
use crate::show::safe::defuse_lines;

/// Where a line comes from.
pub enum Source {
    /// A workspace command or a code action.
    Editor,
    /// It was written in the prompt, and sent with this delivery.
    Prompt(Delivery),
}

impl Chat {
    pub async fn run_command(&mut self, order: Order, source: Source) -> Result<(), Refusal> {
        if let Some(Subject::Code { uri, .. }) = &order.subject
            && let Ok(file) = uri.to_file_path()
        {
            self.enter_home_of(&resolved(&file)).await?;
        }
        let current = self.current().await?;
        match order.subject.clone() {
            Some(Subject::Row { session: Some(listed) }) if Some(&listed) != current.as_ref() => {
                return Err(invalid("that list is of another session; switch back, or open it again"));
            }
            // The menu offers an option only where its question can be read.
            Some(Subject::Option { question, option }) => {
                return self.send_answer(question, Some(option), None).await;
            }
            Some(Subject::Change(target)) => {
                return self.act_on_change(order.line.split(' ').next().unwrap_or_default(), target).await;
            }
            _ => {}
        }
        let request = RunCommand {
            session_id: current.clone(),
            text: order.line.clone(),
            front: Some(Front::Lsp),
            typed: Some(matches!(source, Source::Prompt(_))),
            model: None,
            pickers: None,
        };
        let result = self.client.call(&request).await?;
        let CommandResult {
            session_id,
            items,
            compose,
            returned,
            returned_attachments,
            choices,
            action,
            sequence,
            position,
            turn: _,
        } = result;
        let names_session = session_id.is_some();
        // Following a session starts its service, so a command that only opens a page does not.
        let opens_page = choices.is_some() || action.is_some();
        if session_id.is_some() || sequence.is_some() || !opens_page {
            self.follow(session_id.or(current.clone()).as_ref()).await?;
        }
        let is_from_list = matches!(order.subject, Some(Subject::Row { .. }));
        if let Some(choices) = choices {
            return self.open(pages::list(&choices, &items));
        }
        items.iter().for_each(|note| self.show_note(note));
        self.session.iter_mut().for_each(|session| session.notes.clone_from(&items));
        if let Some(action) = action {
            return self.carry_out(action, order.attachments, source, current).await;
        }
        if let Some(position) = position {
            return self.show_transcript_at(position).await;
        }
        if returned.is_some() || !returned_attachments.is_empty() {
            self.put_first(&returned.unwrap_or_default());
            self.draft.attachments.splice(..0, returned_attachments);
            return self.show_prompt();
        }
        if let Some(text) = &compose {
            self.draft.attachments.retain(|waiting| !order.attachments.contains(waiting));
            self.draft.attachments.extend(order.attachments);
            if self.draft.text.is_empty() && !text.is_empty() {
                self.set_prompt(text.clone());
            }
        }
        if compose.is_some() && matches!(order.subject, Some(Subject::Code { .. })) {
            return self.show_prompt_beside();
        }
        if compose.is_some() || names_session || is_from_list || !items.is_empty() {
            return self.show_prompt();
        }
        // The person may be looking at their code, and not at the panel.
        self.report(MessageType::INFO, format!("ran {}", order.line.trim_end()));
        Ok(())
    }

    async fn carry_out(
        &mut self,
        action: FrontAction,
        attachments: Vec<Attachment>,
        source: Source,
        current: Option<SessionId>,
    ) -> Result<(), Refusal> {
        let session = || current.clone().ok_or_else(|| invalid("there is no session yet"));
        match action {
            FrontAction::Send { text, delivery } => {
                self.choose().await?;
                match (text, source) {
                    (None, _) => Box::pin(self.send_typed(delivery.unwrap_or(Delivery::Steer))).await,
                    (Some(text), Source::Prompt(key)) => {
                        self.send_with_waiting(text, delivery.unwrap_or(key)).await
                    }
                    (Some(text), Source::Editor) => {
                        self.send(text, delivery.unwrap_or(Delivery::Steer), &attachments).await
                    }
                }
            }
            FrontAction::Answer { question_id, option, text } => {
                self.choose().await?;
                self.answer_if_read(question_id, option, text).await
            }
            FrontAction::NewSession => {
                self.follow(None).await?;
                self.show_prompt()
            }
            FrontAction::AttachImage { path } => self.attach_image(&path),
            FrontAction::DropAttachments => {
                self.draft.attachments.clear();
                self.draft.comments.clear();
                Ok(())
            }
            FrontAction::ShowDiff { turn_id } => {
                let page = pages::diff(&mut self.client, session()?, turn_id).await?;
                self.open(page)
            }
            FrontAction::ShowReview { session_id } => self.show_review(session_id).await,
            FrontAction::ShowEvents { filter } => {
                let page = pages::events(&mut self.client, session()?, filter).await?;
                self.open(page)
            }
            FrontAction::ShowTranscript { session_id } => self.show_transcript(session_id).await,
            FrontAction::ShowText { name, text } => self.open(Page::new(&name, defuse_lines(&text))),
            FrontAction::ShowHelp { text } => self.open(Page::new("help.txt", text)),
            FrontAction::ChooseFolder { name: None } => {
                self.open(pages::folders(&self.roots, &self.target.workspace))
            }
            FrontAction::ChooseFolder { name: Some(name) } => {
                self.enter_named(&name).await?;
                self.show_prompt()
            }
            FrontAction::ShowTree | FrontAction::Quit => Err(sidekeep_commands::not_offered()),
        }
    }

    fn show_note(&mut self, note: &Item) {
        match &mut self.session {
            Some(session) => session.story.tell(|transcript| transcript.print(note)),
            None => self.report(MessageType::INFO, note.headline()),
        }
    }

    /// A denial is always safe. Any other answer needs a question that could be read whole.
    async fn answer_if_read(
        &mut self,
        id: QuestionId,
        option: Option<String>,
        text: Option<String>,
    ) -> Result<(), Refusal> {
        let shown = self.question().filter(|shown| shown.question_id == id);
        let shown = shown.ok_or_else(|| invalid("another question has come; read it first"))?;
        let denies =
            shown.kind == QuestionKind::Permission && option.as_deref() == Some(Decision::Deny.name());
        if !denies && !self.is_readable(shown) {
            return Err(invalid("the panel has only part of the question; read it in the transcript first"));
        }
        self.send_answer(id, option, text).await
    }

    async fn send_answer(
        &mut self,
        question_id: QuestionId,
        option: Option<String>,
        text: Option<String>,
    ) -> Result<(), Refusal> {
        let session_id = self.current().await?.ok_or_else(|| invalid("no question is waiting"))?;
        self.client.call(&AnswerQuestion { session_id, question_id, option, text }).await
    }

    async fn show_transcript(&mut self, id: SessionId) -> Result<(), Refusal> {
        self.choose().await?;
        let Some(session) = self.session.as_ref().filter(|session| session.id == id) else {
            let story = Story::read(&mut self.client, &id, None).await?;
            return self.open(Page::at_end(format!("transcript-{id}.md"), story.page()));
        };
        let page = Page::at_end("transcript.md".to_owned(), session.story.page());
        self.transcript = Some(self.show(page)?);
        Ok(())
    }

    /// Shows the transcript with the cursor on the end of the item at `position`. If it is too far back, the page
    /// ends there.
    async fn show_transcript_at(&mut self, position: Sequence) -> Result<(), Refusal> {
        let Some(session) = &self.session else { return Ok(()) };
        let whole = session.story.page();
        let start = Story::read(&mut self.client, &session.id, Some(position)).await?.page();
        let cursor = start.trim_end().lines().count().saturating_sub(1);
        if whole.starts_with(start.trim_end()) {
            self.transcript = Some(self.show(Page::new("transcript.md", whole).at(cursor))?);
            return Ok(());
        }
        self.open(Page::new("transcript-so-far.md", start).at(cursor))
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

    pub fn show(&mut self, page: Page) -> Result<PathBuf, Refusal> {
        let cursor = page.cursor;
        let file = self.files.add(page).map_err(|error| self.unwritable(&error))?;
        self.editor.show(&file, Some(cursor));
        Ok(file)
    }
}
