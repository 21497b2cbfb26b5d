//! The code actions in our own files. What is most likely wanted comes first.

use std::path::Path;

use sidekeep_protocol::facts::Decision;
use sidekeep_protocol::{QuestionKind, QuestionOption, Status};

use super::chat::Chat;
use super::order::{Action, Order, Subject};
use super::panel::short;
use crate::show::question;
use crate::show::safe::reveal;

impl Chat {
    pub fn menu(&self, file: &Path, line: usize) -> Vec<Action> {
        let mut menu = self.on_line(file, line);
        let is_prompt = file == self.files.prompt;
        if is_prompt || self.transcript.as_deref() == Some(file) {
            menu.extend(self.answers(file));
        }
        let status = self.session.as_ref().map(|session| session.state.status);
        let (has_session, is_busy) =
            (status.is_some(), matches!(status, Some(Status::Running | Status::Waiting)));
        let has_text = is_prompt && !self.files.typed().is_empty();
        let has_suggestion =
            self.suggestion().is_some() && (is_prompt || self.transcript.as_deref() == Some(file));
        let has_tree = self.session.as_ref().is_some_and(|session| session.subsessions > 0);
        let has_attached = !(self.draft.attachments.is_empty() && self.draft.comments.is_empty());
        let entries = [
            (has_suggestion, "/accept", "Use the suggestion"),
            (has_suggestion, "/dismiss", "Dismiss the suggestion"),
            (has_text && !is_busy, "/send", "Send"),
            (has_text && is_busy, "/send", "Send now, to steer this turn"),
            (has_text && is_busy, "/queue", "Send after this turn"),
            (is_prompt && has_attached, "/unattach", "Drop what is attached"),
            (!is_prompt, "/prompt", "Go to the prompt"),
            // This comes before anything that acts, in case a key was meant for a question which has just gone.
            (has_session, "/transcript", "Transcript"),
            (self.others().next().is_some(), "/next", "Go to the session that needs you"),
            (is_busy, "/interrupt", "Interrupt"),
            (status == Some(Status::Interrupted), "/resume", "Resume the turn"),
            (has_tree, "/tree", "Subsessions"),
            (
                self.own_entry().is_some_and(|entry| entry.unreviewed_files > 0),
                "/review",
                "Review the changes",
            ),
            (has_session, "/diff", "Changes in the last turn"),
            (has_session, "/diff all", "Changes in the whole session"),
            (has_session, "/new", "New session"),
            (true, "/sessions", "Sessions"),
            (true, "/inbox", "Inbox: what is running or needs you"),
            (true, "/search", "Search in all sessions"),
            (self.has_other_folders(), "/folder", "Workspace folders"),
            (true, "/model", "Model and effort"),
            (true, "/plan", if self.is_planning() { "Leave plan mode" } else { "Plan mode: change nothing" }),
            (has_session, "/checkpoint", "Make a checkpoint"),
            (has_session, "/history", "Checkpoints and turns: fork or revert"),
            (has_session, "/events", "Events"),
            (true, "/commands", "Your slash commands"),
            (true, "/help", "All commands"),
        ];
        let offered = entries.into_iter().filter(|(fits, ..)| *fits);
        menu.extend(offered.map(|(_, line, title)| Order::new(line).titled(title)));
        let background = self.session.iter().flat_map(|session| &session.state.background);
        menu.extend(background.map(|job| {
            Order::new(format!("/stop {}", job.id)).titled(format!("Stop: {}", short(&job.command)))
        }));
        menu
    }

    /// A page that was edited has its lines elsewhere.
    fn on_line(&self, file: &Path, line: usize) -> Vec<Action> {
        let page = self.files.pages.get(file).zip(self.files.open.get(file));
        let page = page.filter(|(page, open)| page.text == open.text);
        page.and_then(|(page, _)| page.actions.get(&line).cloned()).unwrap_or_default()
    }

    /// Each answer names its question, so it cannot answer a later one.
    fn answers(&self, file: &Path) -> Vec<Action> {
        let Some(question) = self.question() else { return Vec::new() };
        let is_permission = question.kind == QuestionKind::Permission;
        let is = |option: &QuestionOption, decision: Decision| is_permission && option.id == decision.name();
        let answer = |option: &QuestionOption| {
            // The menu covers the question, so the first option says again what it is about.
            let about = match is(option, Decision::Once) {
                true => Some(question::command(question).unwrap_or(question.title.trim_end_matches('?'))),
                false => option.description.as_deref(),
            };
            let cautions = question.cautions.iter().filter(|_| !is(option, Decision::Deny));
            let mut title = short(&option.label);
            title.extend(about.map(|about| format!(": {}", short(about))));
            title.extend(cautions.map(|caution| format!(" · {}", reveal(&caution.text))));
            let subject =
                Subject::Option { question: question.question_id.clone(), option: option.id.clone() };
            Order::new("/answer").about(subject).titled(title)
        };
        if !self.shows_whole(question, file) {
            let read = Order::new("/transcript").titled("Read the whole question");
            let deny = question.options.iter().filter(|option| is(option, Decision::Deny));
            return [read].into_iter().chain(deny.map(answer)).collect();
        }
        // What lasts comes last, so that a slip of one row cannot choose it.
        let mut options: Vec<_> = question.options.iter().collect();
        options.sort_by_key(|option| (is(option, Decision::Always), is(option, Decision::Session)));
        let own_words = question.text.iter().filter(|_| !is_permission);
        let write = own_words.map(|text| Order::new("/prompt /answer").titled(short(&text.label)));
        options.into_iter().map(answer).chain(write).collect()
    }
}
