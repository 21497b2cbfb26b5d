//! The code actions in our own files. What is most likely wanted comes first.

use std::path::Path;

use sidekeep_protocol::Status;

use super::chat::Chat;
use super::order::{Action, Order, Subject, Verb};
use super::panel::short;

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
        let entries = [
            (has_suggestion, Verb::Accept, "", "Use the suggestion"),
            (has_suggestion, Verb::Dismiss, "", "Dismiss the suggestion"),
            (has_text && !is_busy, Verb::Send, "", "Send"),
            (has_text && is_busy, Verb::Send, "", "Send now, to steer this turn"),
            (has_text && is_busy, Verb::Queue, "", "Send after this turn"),
            (is_prompt && !self.attachments.is_empty(), Verb::Unattach, "", "Drop what is attached"),
            (!is_prompt, Verb::Prompt, "", "Go to the prompt"),
            // Before anything that acts, for a key that was meant for a question which has just gone.
            (has_session, Verb::Transcript, "", "Transcript"),
            (is_busy, Verb::Interrupt, "", "Interrupt"),
            (status == Some(Status::Interrupted), Verb::Resume, "", "Resume the turn"),
            (has_tree, Verb::Tree, "", "Subsessions"),
            (has_session, Verb::Diff, "", "Changes in the last turn"),
            (has_session, Verb::Diff, "all", "Changes in the whole session"),
            (has_session, Verb::New, "", "New session"),
            (true, Verb::Sessions, "", "Sessions"),
            (self.folder_name().is_some(), Verb::Folder, "", "Workspace folders"),
            (true, Verb::Model, "", "Model and effort"),
            (
                true,
                Verb::Plan,
                "",
                if self.is_planning() { "Leave plan mode" } else { "Plan mode: change nothing" },
            ),
            (has_session, Verb::Checkpoint, "", "Make a checkpoint"),
            (has_session, Verb::History, "", "Checkpoints and turns: fork or revert"),
            (has_session, Verb::Events, "", "Events"),
            (true, Verb::Commands, "", "Your slash commands"),
        ];
        let offered = entries.into_iter().filter(|(fits, ..)| *fits);
        menu.extend(offered.map(|(_, verb, text, title)| Order::new(verb, text).titled(title)));
        let background = self.session.iter().flat_map(|session| &session.state.background);
        menu.extend(
            background
                .map(|job| Order::new(Verb::Stop, &job.id).titled(format!("Stop: {}", short(&job.command)))),
        );
        menu
    }

    /// A page that was edited has its lines elsewhere.
    fn on_line(&self, file: &Path, line: usize) -> Vec<Action> {
        let page = self.files.pages.get(file).zip(self.files.open.get(file));
        let page = page.filter(|(page, open)| page.text == open.text);
        page.and_then(|(page, _)| page.actions.get(&line).cloned()).unwrap_or_default()
    }

    /// Each names its question, so it cannot answer a later one.
    fn answers(&self, file: &Path) -> Vec<Action> {
        let Some(approval) = self.approval() else { return Vec::new() };
        let answer = |verb, title: &str| {
            Order::new(verb, "").about(Subject::Approval(approval.approval_id.clone())).titled(title)
        };
        if self.shows_whole(approval, file) {
            // The menu covers the question.
            let asked = short(&approval.summary);
            let rule = approval.rule.as_ref().map(|rule| format!(": {}", short(rule))).unwrap_or_default();
            vec![
                answer(Verb::Allow, &format!("Allow once: {asked}")),
                answer(Verb::Deny, "Deny"),
                answer(Verb::Always, &format!("Allow always{rule}")),
            ]
        } else {
            vec![
                Order::new(Verb::Transcript, "").titled("Read the whole question"),
                answer(Verb::Deny, "Deny"),
            ]
        }
    }
}
