//! Offers the commands to the editor, and words their results as parts of the conversation. The commands
//! themselves are in `sidekeep-commands`.

use serde_json::Value;
use sidekeep_protocol::methods::{
    AnswerQuestion, CommandList, CommandResult, Commands, Front, FrontAction, Prompt, RunCommand,
};
use sidekeep_protocol::{ErrorCode, Refusal};

use super::Session;
use crate::acp::schema::{
    AvailableCommand, AvailableCommandInput, AvailableCommandsUpdate, SessionUpdate, UnstructuredCommandInput,
};
use crate::show::changes::patch;

/// A longer diff would bury the conversation.
const DIFF_BYTES: usize = 64 << 10;

impl Session {
    /// Reads the commands again, and tells the editor if they have changed. They are files, which a person
    /// may edit at any time.
    pub(super) async fn offer_commands(&mut self) {
        let Ok(list) = self.client.call(&Commands { front: Some(Front::Acp) }).await else { return };
        let commands = available(list);
        if commands != self.commands {
            self.commands.clone_from(&commands);
            self.transcript
                .update(SessionUpdate::AvailableCommandsUpdate(AvailableCommandsUpdate::new(commands)));
        }
    }

    /// `request` is the editor's `session/prompt`. If this succeeds, `turns` will answer it.
    pub(super) async fn run_command(&mut self, request: &Value, prompt: Prompt) -> Result<(), Refusal> {
        let session_id = self.id.clone();
        let command = RunCommand {
            session_id: Some(session_id.clone()),
            text: prompt.text.clone(),
            front: Some(Front::Acp),
            typed: Some(true),
            model: None,
            pickers: None,
        };
        let CommandResult { items, choices, action, mut turn, sequence, returned, .. } =
            self.client.call(&command).await?;
        for note in items.iter().chain(&choices.as_ref().map(sidekeep_commands::choices_as_note)) {
            self.transcript.note(note);
        }
        if let Some(text) = returned {
            self.transcript.remark("This had not reached the model:");
            self.transcript.verbatim("text", &text);
        }
        match action {
            None => {}
            Some(FrontAction::Send { text, delivery }) => {
                turn = Some(
                    self.client.call(&Prompt { text: text.unwrap_or_default(), delivery, ..prompt }).await?,
                );
            }
            Some(FrontAction::Answer { question_id, option, text }) => {
                if !self.questions.was_shown(&question_id) {
                    return Err(Refusal::new(ErrorCode::InvalidParams, "read the question first"));
                }
                let answer = AnswerQuestion { session_id, question_id, option, text };
                self.client.call(&answer).await?;
                // The next prompt may come before the news of this answer.
                self.questions.close(&answer.question_id, &self.peer);
            }
            Some(FrontAction::ShowDiff { turn_id }) => {
                let diff = patch(&mut self.client, session_id, turn_id, DIFF_BYTES).await?;
                self.transcript.verbatim("diff", &diff);
            }
            Some(FrontAction::ShowText { text, name: _ } | FrontAction::ShowHelp { text }) => {
                self.transcript.verbatim("text", &text)
            }
            Some(
                FrontAction::NewSession
                | FrontAction::AttachImage { .. }
                | FrontAction::DropAttachments
                | FrontAction::ShowEvents { .. }
                | FrontAction::ShowTree
                | FrontAction::ShowReview { .. }
                | FrontAction::ShowTranscript { .. }
                | FrontAction::ChooseFolder { .. }
                | FrontAction::Quit,
            ) => return Err(sidekeep_commands::not_offered()),
        }
        match turn {
            Some(accepted) => self.turns.add(request.clone(), accepted),
            None => self.turns.add_command(request.clone(), sequence, &self.peer),
        }
        Ok(())
    }
}

/// A person's own command hides a built-in one.
fn available(CommandList { commands: own, mut built_in, .. }: CommandList) -> Vec<AvailableCommand> {
    built_in.retain(|row| own.iter().all(|own| own.name != row.name));
    let offer = |name: &str, description: &str, hint: &str| {
        let input = AvailableCommandInput::Unstructured(UnstructuredCommandInput::new(hint));
        AvailableCommand::new(name, description).input((!hint.is_empty()).then_some(input))
    };
    let own = own.iter().map(|own| offer(&own.name, &own.description, "arguments"));
    own.chain(built_in.iter().map(|row| offer(&row.name, &row.description, &row.arguments))).collect()
}
