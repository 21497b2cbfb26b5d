//! Slash commands that act on the session.

use sidekeep_protocol::methods::{
    Commands, Compact, CreateCheckpoint, Diff, Fork, Method, Pin, RenameSession, Revert, StopCommand,
};
use sidekeep_protocol::{BackgroundCommand, SessionId};

use super::chat::{Chat, Sent};
use crate::cli::failure::Failure;
use crate::cli::past::{points, revert};
use crate::cli::tree::Picture;
use crate::cli::{choice, pins};
use crate::show::changes::Changes;
use crate::show::{Line, changes, sessions, style};

/// `/diff` shows this many lines of changes, and after them only names, up to as many again.
const DIFF_LINES: usize = 300;

pub const NAMES: &[&str] = &[
    "/diff",
    "/undo",
    "/revert",
    "/checkpoint",
    "/fork",
    "/compact",
    "/pin",
    "/unpin",
    "/rename",
    "/recap",
    "/tree",
    "/stop",
];

impl Chat<'_> {
    /// `name` is one of `NAMES`.
    pub(super) async fn obey(&mut self, name: &str, rest: &str) {
        let Some(id) = self.session.clone() else {
            return self.transcript.note(
                style::WARNING,
                "!",
                &format!("{name} needs a session; your first prompt begins one."),
            );
        };
        let given = Some(rest.to_owned()).filter(|rest| !rest.is_empty());
        let done = match (name, rest) {
            ("/diff", "" | "all") => self.diff(id, rest == "all").await,
            ("/diff", _) => {
                Err(Failure::usage("/diff shows the last turn, and /diff all the whole session."))
            }
            ("/undo", _) => self.undo(id, rest).await,
            ("/revert", _) => self.revert(id, rest).await,
            ("/checkpoint", _) => self.checkpoint(id, given).await,
            ("/fork", _) => self.fork(id, rest).await,
            ("/compact", "") => {
                self.send(&Compact { session_id: id }, Sent::Compact).await;
                Ok(())
            }
            ("/compact", _) => {
                Err(Failure::usage("/compact takes no text; /pin keeps a constraint word for word."))
            }
            ("/pin", "") => self.list_pins(id).await,
            ("/pin", _) => self.change(&Pin { session_id: id, text: rest.to_owned() }).await,
            ("/unpin", "") => Err(Failure::usage("/unpin takes a pin's number or text; /pin lists them.")),
            ("/unpin", _) => self.unpin(id, rest).await,
            ("/recap", _) => self.recap(id, given).await,
            ("/stop", _) => self.stop(id, rest).await,
            ("/tree", "") => self.tree(id).await,
            ("/tree", _) => Err(Failure::usage("/tree takes no text.")),
            (_, "") => Err(Failure::usage("/rename takes the new title.")),
            _ => self.change(&RenameSession { session_id: id, title: rest.to_owned() }).await,
        };
        if let Err(failure) = done {
            self.fail(failure);
        }
        self.transcript.screen.touch();
    }

    /// Whether the service expands `word` from one of the person's own files.
    pub(super) async fn is_own_command(&mut self, word: &str) -> bool {
        // Only a service knows them, and a new workspace has none yet.
        self.client.connect().await.ok();
        let list = self.client.call(&Commands::default()).await;
        list.is_ok_and(|list| list.commands.iter().any(|own| word.strip_prefix('/') == Some(&own.name)))
    }

    /// With no `name`, the only one that runs.
    async fn stop(&mut self, session_id: SessionId, name: &str) -> Result<(), Failure> {
        let running = choice::state(&mut self.client, &session_id).await?.state.background;
        let id = match (name, running.as_slice()) {
            ("", []) => return Err(Failure::usage("No command runs in the background.")),
            ("", [only]) => only.id.clone(),
            ("", several) => {
                self.list_background(several);
                return Ok(());
            }
            _ => name.to_owned(),
        };
        self.change(&StopCommand { session_id, id }).await
    }

    pub(super) fn list_background(&mut self, running: &[BackgroundCommand]) {
        self.transcript.note(style::DIM, "&", "In the background, until /stop ID:");
        let screen = &mut self.transcript.screen;
        for command in running {
            screen.print(
                &Line::of(style::PLAIN, "  ").then(sessions::background(command)).clip(screen.size().0),
            );
        }
    }

    async fn tree(&mut self, id: SessionId) -> Result<(), Failure> {
        let picture = Picture::take(&mut self.client, &id).await?;
        self.transcript.set_apart();
        let screen = &mut self.transcript.screen;
        picture.lines(self.workspace, screen.size().0).iter().for_each(|line| screen.print(line));
        Ok(())
    }

    /// For a change that its own event will show.
    pub(super) async fn change(&mut self, request: &impl Method) -> Result<(), Failure> {
        self.client.call(request).await?;
        self.expect_events().await
    }

    async fn expect_events(&mut self) -> Result<(), Failure> {
        if let Some(id) = &self.session {
            self.promised = choice::state(&mut self.client, id).await?.sequence;
        }
        Ok(())
    }

    async fn diff(&mut self, id: SessionId, all: bool) -> Result<(), Failure> {
        let turn_id = if all {
            None
        } else {
            Some(
                crate::client::pages::last_turn(&mut self.client, &id)
                    .await?
                    .ok_or_else(|| Failure::failed(crate::client::pages::NO_TURN))?,
            )
        };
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
                    (shown, is_cut) = (shown + 1, true);
                }
            }
        }
        if shown == 0 {
            let none = if all {
                "No changes."
            } else {
                "No changes in the last turn. /diff all shows the whole session."
            };
            self.transcript.note(style::DIM, "±", none);
        } else if is_cut {
            let whole = self.workspace.session_command(if all { "diff" } else { "diff --last" }, &id);
            self.transcript.hint(&format!("For all of it: {whole}"));
        }
        changes.warnings.iter().for_each(|warning| self.transcript.note(style::WARNING, "!", warning));
        Ok(())
    }

    async fn undo(&mut self, id: SessionId, flags: &str) -> Result<(), Failure> {
        let last = points::last_prompt(&mut self.client, &id).await?;
        let before = Line::of(style::DIM, "Back to before: ")
            .then(Line::start_of(style::PLAIN, &last.prompt.unwrap_or_default()));
        self.go_back(revert::with_flags(id, last.sequence, flags)?, Some(before)).await
    }

    async fn revert(&mut self, id: SessionId, rest: &str) -> Result<(), Failure> {
        let (point, flags) = rest.split_at(rest.find("--").unwrap_or(rest.len()));
        if !point.trim().is_empty() {
            let to = points::resolve(&mut self.client, &id, point.trim()).await?;
            return self.go_back(revert::with_flags(id, to, flags)?, None).await;
        }
        let offer = revert::offer(&mut self.client, &id).await?;
        self.transcript.note(style::PLAIN, "↶", "/revert takes an event's number or a checkpoint's label.");
        offer.iter().for_each(|row| self.transcript.screen.print(row));
        Ok(())
    }

    async fn go_back(&mut self, request: Revert, remark: Option<Line>) -> Result<(), Failure> {
        let done = self.client.call(&request).await?;
        self.transcript.reported_reverts.extend(done.undo_sequence);
        let mut lines =
            changes::report(&request, &done, |again| format!("/revert {}", revert::arguments(again)));
        let width = self.transcript.screen.size().0.saturating_sub(2);
        lines.splice(1..1, remark.map(|remark| remark.clip(width)));
        self.transcript.set_apart();
        let (mut lead, indent) = (Line::of(style::WARNING, "↶ "), Line::of(style::PLAIN, "  "));
        for line in lines {
            self.transcript.screen.print_beside(
                &std::mem::replace(&mut lead, indent.clone()),
                &indent,
                &line,
            );
        }
        Ok(())
    }

    async fn checkpoint(&mut self, session_id: SessionId, label: Option<String>) -> Result<(), Failure> {
        self.change(&CreateCheckpoint { session_id, label }).await
    }

    async fn fork(&mut self, id: SessionId, point: &str) -> Result<(), Failure> {
        let at_sequence = match point {
            "" => None,
            point => Some(points::resolve(&mut self.client, &id, point).await?),
        };
        let fork =
            self.client.call(&Fork { session_id: id.clone(), at_sequence, title: None }).await?.session_id;
        self.move_to(&fork).await?;
        let place = at_sequence.map(|at| format!(" of event {at}")).unwrap_or_default();
        self.transcript.note(
            style::ACCENT,
            "↳",
            &format!("Now in session {fork}, a fork{place}. The files stay as they are."),
        );
        self.transcript.hint(&format!("The original: {}", self.workspace.session_command("attach", &id)));
        Ok(())
    }

    async fn list_pins(&mut self, id: SessionId) -> Result<(), Failure> {
        let pins = choice::state(&mut self.client, &id).await?.state.pins;
        self.transcript.set_apart();
        sessions::pins(&pins).iter().for_each(|line| self.transcript.screen.print(line));
        Ok(())
    }

    async fn unpin(&mut self, id: SessionId, name: &str) -> Result<(), Failure> {
        let request = pins::removal(&mut self.client, &id, name).await?;
        self.change(&request).await
    }
}
