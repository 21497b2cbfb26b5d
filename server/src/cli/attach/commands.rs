//! Runs a slash command, and draws its result. The commands themselves are in `sidekeep-commands`.

use std::path::{Path, PathBuf};
use std::time::Instant;

use serde_json::json;
use sidekeep_protocol::facts::Delivery;
use sidekeep_protocol::methods::{
    CommandResult, Diff, Front, FrontAction, GetReview, RunCommand, Transcript,
};
use sidekeep_protocol::rpc::Answer as Reply;
use sidekeep_protocol::transcript::ItemKind;
use sidekeep_protocol::{ErrorCode, Refusal, SessionId, TurnId};

use super::chat::{Chat, Cue, Next, Past};
use crate::cli::failure::Failure;
use crate::cli::input::answer::Answer;
use crate::cli::input::{Typed, image};
use crate::cli::tree::TreeSnapshot;
use crate::client::news;
use crate::show::changes::Changes;
use crate::show::{Line, changes, style};

/// `/diff` shows this many lines of changes, and after them only names, up to as many again.
const DIFF_LINES: usize = 300;

const KEYS: &str = "\
Keys
  Enter                    Send; during a turn, steer it at its next step
  Tab                      Complete a /command or an @file; take the suggestion
  Tab, during a turn       Send as a turn of its own, after this one
  Esc                      Interrupt the turn, or dismiss the suggestion
  Alt-Enter, \\ Enter       Start a new line
  !COMMAND                 Run it in your shell, and attach its output
  Up, Down, Ctrl-R         Recall prompts; Ctrl-R finds what you have typed
  Ctrl-S                   Choose a session, or search them all
  Ctrl-G                   Go to the next session that needs you
  Ctrl-C                   Interrupt the turn, or else clear the line
  Ctrl-D, Ctrl-Q           Detach; the work goes on";

/// A command that has no result yet.
pub struct RunningCommand {
    pub ticket: u64,
    pub line: String,
    typed_at: Instant,
    /// What the key that sent the line would do with a prompt.
    delivery: Delivery,
}

impl Chat<'_> {
    pub(super) async fn run_command(&mut self, typed: Typed, delivery: Delivery) -> Next {
        self.run(typed, delivery, true).await
    }

    /// A key or a picker means the built-in command, even if the person has one of the same name.
    pub(super) async fn run_built_in(&mut self, line: &str) -> Next {
        self.run(Typed { text: line.to_owned(), began: Instant::now() }, Delivery::Steer, false).await
    }

    /// The next line may depend on the result, so it is waited for, unless it needs a model or a provider.
    async fn run(&mut self, typed: Typed, delivery: Delivery, is_typed: bool) -> Next {
        // Otherwise `--model` would undo the choice at the next prompt.
        self.model.take_if(|_| typed.text.trim().starts_with("/model "));
        let request = RunCommand {
            session_id: self.session.clone(),
            text: typed.text.clone(),
            front: Some(Front::Terminal),
            typed: Some(is_typed),
            pickers: Some(self.transcript.screen.is_live()),
            model: self.model.clone(),
        };
        let ticket = match news::start(&mut self.client, &request).await {
            Ok(ticket) => ticket,
            Err(refusal) => return self.command_failed(&typed.text, refusal),
        };
        self.commands.push(RunningCommand { ticket, line: typed.text, typed_at: typed.began, delivery });
        while self.client.has_answer(ticket) {
            let news = news::next(&mut self.client).await;
            if self.hear(news).await == Next::Leave {
                return Next::Leave;
            }
        }
        Next::Stay
    }

    pub(super) async fn finish_command(&mut self, command: RunningCommand, reply: Reply) -> Next {
        match reply.and_then(|result| news::result::<RunCommand>(&result)) {
            Ok(result) => self.apply(result, &command).await.unwrap_or_else(|failure| {
                self.fail(failure);
                Next::Stay
            }),
            // What the person has sent since is why the recap was given up.
            Err(refusal) if refusal.code == ErrorCode::AssistUnavailable && self.is_busy() => Next::Stay,
            Err(refusal) => self.command_failed(&command.line, refusal),
        }
    }

    /// A line with a text in it goes back to the input, unless the line itself was at fault.
    fn command_failed(&mut self, line: &str, refusal: Refusal) -> Next {
        let is_worth_keeping =
            refusal.code != ErrorCode::InvalidParams && line.split_whitespace().count() > 2;
        if is_worth_keeping {
            self.cue(Cue::Restore(line.to_owned()));
        }
        self.fail(refusal.into());
        Next::Stay
    }

    async fn apply(&mut self, result: CommandResult, command: &RunningCommand) -> Result<Next, Failure> {
        let CommandResult {
            session_id,
            position,
            items,
            compose,
            returned,
            returned_attachments,
            choices,
            action,
            sequence,
            ..
        } = result;
        // A command that only needed a session to act on leaves the input alone. One that goes to another names its text.
        let keeps_input = self.session.is_none()
            && compose.is_none()
            && !matches!(action, Some(FrontAction::ShowReview { .. }));
        match (session_id, position.map(Past::Including)) {
            (Some(id), None) => self.follow(&id, !items.is_empty(), keeps_input).await?,
            (id, Some(past)) if let Some(id) = id.as_ref().or(self.session.as_ref()).cloned() => {
                self.switch_to(&id, past).await?;
            }
            _ => {}
        }
        self.promised = self.promised.max(sequence.unwrap_or_default());
        items.iter().for_each(|note| self.transcript.print(note));
        match choices {
            Some(choices) if !self.transcript.screen.is_live() => {
                self.transcript.print(&sidekeep_commands::choices_as_note(&choices));
            }
            Some(choices) => self.cue(Cue::Pick(choices)),
            None => {}
        }
        // Plain lines have no input for a prompt to return to.
        if self.transcript.screen.is_live() {
            self.attachments.splice(..0, returned_attachments.iter().map(|attachment| json!(attachment)));
        }
        for text in compose.into_iter().chain(returned).filter(|text| !text.is_empty()) {
            self.cue(Cue::Restore(text));
        }
        match action {
            Some(action) => self.carry_out(action, command).await,
            None => Ok(Next::Stay),
        }
    }

    /// Moves to the session that a command has chosen. If a note explains the move, its past is not shown again.
    async fn follow(&mut self, id: &SessionId, is_explained: bool, keeps_input: bool) -> Result<(), Refusal> {
        let page = self.client.call(&Transcript::latest(id.clone())).await?;
        let is_new = page.items.iter().all(|item| item.kind == ItemKind::Note) && !page.has_more;
        if !is_new && !is_explained {
            return self.switch_to(id, Past::Recent).await;
        }
        self.move_to(id).await?;
        if keeps_input {
            self.cue(Cue::Replaced)
        } else {
            self.leave_input()
        }
        if is_new {
            // The command may have made the session, with our model, and changed it before we could attach.
            self.model = None;
            page.items.iter().for_each(|note| self.transcript.print(note));
        }
        Ok(())
    }

    async fn carry_out(&mut self, action: FrontAction, command: &RunningCommand) -> Result<Next, Failure> {
        match action {
            FrontAction::Send { text, delivery } => {
                self.prompt(text.unwrap_or_default(), delivery.unwrap_or(command.delivery)).await
            }
            FrontAction::Answer { question_id, option, text } => {
                let open = self.transcript.open_question().filter(|open| open.shown < command.typed_at);
                if open.is_none_or(|open| open.question.question_id != question_id) {
                    return Err(Failure::usage("You typed that before the question came. Read it first."));
                }
                self.answer(Answer { option, text }).await
            }
            FrontAction::NewSession => {
                self.leave_session().await?;
                self.transcript.note(style::DIM, "·", "Your next prompt begins a new session.");
            }
            FrontAction::AttachImage { path } => {
                self.attachments.push(image::attachment(self.workspace, &path_in(&path))?);
                let count = self.attached();
                self.transcript.note(
                    style::DIM,
                    "+",
                    &format!("Your next prompt takes {count}. /unattach drops them."),
                );
            }
            FrontAction::DropAttachments => {
                let count = self.attached();
                self.attachments.clear();
                self.transcript.note(style::DIM, "+", &format!("Dropped {count}."));
            }
            FrontAction::ShowDiff { turn_id } => self.print_diff(turn_id).await?,
            FrontAction::ShowReview { session_id } if self.transcript.screen.is_live() => {
                self.cue(Cue::Review(session_id))
            }
            FrontAction::ShowReview { session_id } => {
                let page = self.client.call(&GetReview::all(session_id)).await?;
                self.transcript.note(style::DIM, "±", &page.summary);
                changes::print_unreviewed(&page.files, &mut self.transcript.screen);
                let rest = if page.has_more { "`sidekeep review` shows the rest. " } else { "" };
                self.transcript.hint(&format!("{rest}Decide with /keep [PATH] or /reject all|PATH."));
            }
            FrontAction::ShowTree => {
                let id = self.shown()?;
                let snapshot = TreeSnapshot::take(&mut self.client, &id).await?;
                self.transcript.set_apart();
                let screen = &mut self.transcript.screen;
                snapshot.lines(self.workspace, screen.size().0).iter().for_each(|line| screen.print(line));
            }
            FrontAction::ShowTranscript { session_id } => self.switch_to(&session_id, Past::Whole).await?,
            FrontAction::ShowText { text, name: _ } => self.print_text(&text),
            FrontAction::ShowHelp { text } => self.print_help(&format!("{text}\n{KEYS}")),
            FrontAction::Quit => return Ok(Next::Leave),
            FrontAction::ShowEvents { .. } | FrontAction::ChooseFolder { .. } => {
                return Err(sidekeep_commands::not_offered().into());
            }
        }
        Ok(Next::Stay)
    }

    fn shown(&self) -> Result<SessionId, Failure> {
        self.session.clone().ok_or_else(|| Failure::failed("the session is gone"))
    }

    fn print_text(&mut self, text: &str) {
        self.transcript.set_apart();
        text.lines().for_each(|line| self.transcript.screen.print(&Line::of(style::PLAIN, line)));
    }

    /// A description that is too long for its row goes on under itself.
    fn print_help(&mut self, text: &str) {
        self.transcript.set_apart();
        for line in text.lines() {
            let (name, description) = line.split_at(line.rfind("  ").map_or(0, |gap| gap + 2));
            let name = Line::of(style::ACCENT, name);
            let indent = Line::of(style::PLAIN, " ".repeat(name.width()));
            let colour = if name.is_empty() { style::BOLD } else { style::PLAIN };
            self.transcript.screen.print_beside(&name, &indent, &Line::of(colour, description));
        }
    }

    async fn print_diff(&mut self, turn_id: Option<TurnId>) -> Result<(), Failure> {
        let (id, is_whole) = (self.shown()?, turn_id.is_none());
        let mut changes =
            Changes::new(Diff { session_id: id.clone(), turn_id, paths: None, after_path: None });
        let (mut shown, mut is_cut) = (0, false);
        self.transcript.set_apart();
        while shown < 2 * DIFF_LINES
            && let Some(files) = changes.next(&mut self.client).await?
        {
            let screen = &mut self.transcript.screen;
            for file in files.iter().take(2 * DIFF_LINES - shown) {
                let length = file.diff.lines().count();
                changes.head(file, screen);
                screen.print(&changes::stat(file));
                if shown + length <= DIFF_LINES {
                    changes::print_hunks(&file.diff, screen);
                    shown += length;
                } else {
                    shown += 1;
                    is_cut = true;
                }
            }
        }
        if shown == 0 {
            let none = match is_whole {
                true => "No changes.",
                false => "No changes in the last turn. /diff all shows the whole session.",
            };
            self.transcript.note(style::DIM, "±", none);
        } else if is_cut {
            let whole = self.workspace.session_command(if is_whole { "diff" } else { "diff --last" }, &id);
            self.transcript.hint(&format!("For all of it: {whole}"));
        }
        changes.warnings.iter().for_each(|warning| self.transcript.note(style::WARNING, "!", warning));
        Ok(())
    }
}

/// A terminal quotes or escapes the path of a file that is dropped on it.
fn path_in(typed: &str) -> PathBuf {
    if Path::new(typed).exists() {
        return typed.into();
    }
    let quoted = ['\'', '"'].iter().find_map(|quote| typed.strip_prefix(*quote)?.strip_suffix(*quote));
    let path = quoted.map_or_else(|| typed.replace("\\ ", " "), str::to_owned);
    match path.strip_prefix("~/").zip(std::env::home_dir()) {
        Some((rest, home)) => home.join(rest),
        None => path.into(),
    }
}
