//! `sidekeep run`, `resume` and `compact`: begin one turn, and see it to its end.

mod cancel;
mod follow;
mod piped;
mod summary;

use std::io::{self, IsTerminal};
use std::time::Duration;

use cancel::Cancel;
use follow::{Follower, Plan};
use serde_json::json;
use sidekeep_protocol::facts::{Delivery, Mode, OnApproval};
use sidekeep_protocol::methods::{self, Compact, CreateSession, Prompt, SetMode, SetModel, Wait};
use sidekeep_protocol::transcript::{Item, ItemStatus, Topic};
use sidekeep_protocol::{ErrorCode, Refusal, Sequence, SessionId, SessionState, TurnId, limits};

use self::summary::Summary;
use super::arguments::{Following, Run, TurnWithoutPrompt, WhenAsked};
use super::choice::{self, Choice, Purpose};
use super::failure::{Exit, Failure};
use super::input::{image, lines};
use super::workspace::Workspace;
use crate::cli::output;
use crate::client::pages::ItemPages;
use crate::client::{Client, attach_with_items};
use crate::show::Line;

/// A turn that has been begun, and the means to follow it.
type Begun = (Client, Cancel, Plan);

pub async fn run(workspace: &Workspace, options: Run) -> Result<Exit, Failure> {
    let following = options.following;
    follow_or_detach(workspace, following, begin_run(workspace, options).await).await
}

async fn begin_run(workspace: &Workspace, options: Run) -> Result<Begun, Failure> {
    let mut cancel = Cancel::listen()?;
    let mut client = workspace.worker("run");
    let (prompt, start, known) = cancel.unless(prepare(workspace, &mut client, &options)).await?;
    cancel.after(options.timeout);
    let session = prompt.session_id.clone();
    let turn = cancel.despite(client.call(&prompt)).await??.turn_id;
    if let Some(known) = known {
        cancel.despite(warn_of_repairs(&mut client, &session, known)).await?;
    }
    let (following, stays) = (options.following, options.on_approval == Some(WhenAsked::Wait));
    Ok((client, cancel, Plan { session, turn, start, running: Vec::new(), following, stays, is_new: true }))
}

pub async fn resume(workspace: &Workspace, options: TurnWithoutPrompt) -> Result<Exit, Failure> {
    let following = options.following;
    follow_or_detach(workspace, following, begin_resume(workspace, options).await).await
}

async fn begin_resume(workspace: &Workspace, options: TurnWithoutPrompt) -> Result<Begun, Failure> {
    let mut cancel = Cancel::listen()?;
    // Looking comes first: merely connecting for work resumes a turn that a stop left open.
    let (session, before, running) = cancel
        .unless(async {
            let mut reader = workspace.reader("resume");
            let choice = Choice::load(&mut reader).await?;
            let session =
                choice.pick(options.session.prefix.as_deref(), Purpose::Continue)?.session_id.clone();
            let before = choice::state(&mut reader, &session).await?;
            let mut running = ItemPages::new(&session, Some(before.sequence), limits::USUAL_PAGE_ITEMS)
                .next(&mut reader)
                .await?;
            running.retain(|item| (item.topic, item.status) == (Topic::Command, ItemStatus::Running));
            Ok((session, before, running))
        })
        .await?;
    let (mut client, following) = (workspace.worker("resume"), options.following);
    let begin = async {
        let start = watch(&mut client, &session, Some(before.sequence), following).await?;
        // The open turn may have ended since, and then there is only its end left to report.
        if let Some(turn) = before
            .state
            .turn_id
            .clone()
            .filter(|_| start.as_ref().is_some_and(|(_, state)| state.turn_id.is_none()))
        {
            return Ok(turn);
        }
        match (
            client.call(&methods::Resume { session_id: session.clone() }).await,
            before.state.turn_id.clone(),
        ) {
            (Err(refusal), Some(turn)) if refusal.code == ErrorCode::NothingToResume => Ok(turn),
            // It may have finished since the command that advised this one, so its answer is wanted.
            (Err(refusal), None) if refusal.code == ErrorCode::NothingToResume => {
                let last = client.call(&Wait { session_id: session.clone(), turn_id: None }).await;
                let turn = last.map_err(|_| refusal)?.turn_id;
                output::remark(Line::default(), "The last turn is over already.");
                Ok(turn)
            }
            (answer, _) => answer.map(|accepted| accepted.turn_id),
        }
    };
    let turn: TurnId = cancel.despite(begin).await??;
    let plan = Plan {
        session,
        turn,
        start: Some((before.sequence, before.state)),
        running,
        following,
        stays: false,
        is_new: false,
    };
    Ok((client, cancel, plan))
}

pub async fn compact(workspace: &Workspace, options: TurnWithoutPrompt) -> Result<Exit, Failure> {
    let following = options.following;
    follow_or_detach(workspace, following, begin_compact(workspace, options).await).await
}

async fn begin_compact(workspace: &Workspace, options: TurnWithoutPrompt) -> Result<Begun, Failure> {
    let mut cancel = Cancel::listen()?;
    let (mut client, following) = (workspace.worker("compact"), options.following);
    let (session, start, known) = cancel
        .unless(async {
            let prefix = options.session.prefix.as_deref();
            let session = choice::find(&mut workspace.reader("compact"), prefix, Purpose::Continue).await?;
            let start = watch(&mut client, &session.session_id, None, following).await?;
            Ok((session.session_id, start, session.sequence))
        })
        .await?;
    let turn = cancel.despite(client.call(&Compact { session_id: session.clone() })).await??.turn_id;
    cancel.despite(warn_of_repairs(&mut client, &session, known)).await?;
    Ok((
        client,
        cancel,
        Plan { session, turn, start, running: Vec::new(), following, stays: false, is_new: true },
    ))
}

/// Does everything that can be given up with nothing left running. The sequence is where an old session stood.
async fn prepare(
    workspace: &Workspace,
    client: &mut Client,
    options: &Run,
) -> Result<(Prompt, Option<(Sequence, SessionState)>, Option<Sequence>), Failure> {
    let asks_for_stdin = options.text.last().is_some_and(|word| word == "-");
    if asks_for_stdin && options.no_stdin {
        return Err(Failure::usage("- reads stdin, and --no-stdin says not to"));
    }
    let words = &options.text[..options.text.len() - usize::from(asks_for_stdin)];
    let text = if words.is_empty() { lines::whole().await? } else { words.join(" ") };
    if text.trim().is_empty() {
        return Err(Failure::usage("the prompt is empty"));
    }
    Refusal::check_size("the prompt", &text, limits::PROMPT)?;
    let images = options.image.iter().map(|file| image::attachment(workspace, file));
    let mut attachments = images.collect::<Result<Vec<_>, _>>()?;
    attachments.extend(match (words.is_empty() || options.no_stdin, asks_for_stdin) {
        (true, _) => None,
        (false, true) => piped::whole(workspace).await?,
        (false, false) => piped::if_offered(workspace).await?,
    });

    let (session, known, model) = if options.latest || options.session.is_some() {
        let choice = Choice::load(&mut workspace.reader("run")).await?;
        let session = choice.pick(options.session.as_deref(), Purpose::Continue)?;
        (session.session_id.clone(), Some(session.sequence), options.model.clone())
    } else {
        let create = CreateSession { title: None, model: Some(options.model.clone().unwrap_or_default()) };
        (client.call(&create).await?.session_id, None, None)
    };
    let start = watch(client, &session, known.is_none().then(Sequence::default), options.following).await?;
    if let Some(effort) = options.effort.clone() {
        client.call(&SetModel { session_id: session.clone(), model: None, effort: Some(effort) }).await?;
    }
    if options.plan || options.no_plan {
        let mode = if options.plan { Mode::Plan } else { Mode::Normal };
        client.call(&SetMode { session_id: session.clone(), mode }).await?;
    } else if start.as_ref().is_some_and(|(_, state)| state.mode == Mode::Plan) {
        output::warn(&["the session is in plan mode, so nothing will be changed; --no-plan ends that"]);
    }
    let on_approval = match options.on_approval {
        _ if options.yes => Some(OnApproval::Allow),
        Some(WhenAsked::Deny) => Some(OnApproval::Deny),
        Some(WhenAsked::Wait) | None => None,
    };
    let prompt = Prompt {
        // The prompt gets a turn of its own, so that the answer is to this prompt and a signal ends nobody else's work.
        delivery: Some(Delivery::Queue),
        attachments: Some(attachments).filter(|attachments| !attachments.is_empty()),
        model,
        on_approval,
        timeout_ms: options.timeout.map(milliseconds),
        verify: options.verify.clone(),
        blocking: (!options.following.detach && !has_a_terminal()).then_some(true),
        ..Prompt::new(session, text)
    };
    Ok((prompt, start, known))
}

/// Loading a session reports a bad checkpoint before we can be attached to hear of it.
async fn warn_of_repairs(client: &mut Client, session: &SessionId, known: Sequence) {
    let items = ItemPages::new(session, None, 20)
        .until(client, |items| items.first().is_some_and(|first| first.position <= known))
        .await;
    let is_repair =
        |item: &&Item| item.position > known && item.error_code == Some(ErrorCode::CheckpointUnusable);
    for block in items.iter().flatten().filter(is_repair).flat_map(|item| &item.body) {
        output::warn(&[&block.text]);
    }
}

/// Without a terminal, a script is probably waiting, and nobody can see why the turn takes so long.
fn has_a_terminal() -> bool {
    io::stdin().is_terminal() || io::stderr().is_terminal()
}

/// Attaches, unless the run is to detach. Gives the event after which items will come, and the state now.
async fn watch(
    client: &mut Client,
    session: &SessionId,
    after_sequence: Option<Sequence>,
    following: Following,
) -> Result<Option<(Sequence, SessionState)>, Refusal> {
    if following.detach {
        return Ok(None);
    }
    let attached = client.call(&attach_with_items(session.clone(), after_sequence)).await?;
    Ok(Some((after_sequence.unwrap_or(attached.sequence), attached.state)))
}

async fn follow_or_detach(
    workspace: &Workspace,
    following: Following,
    begun: Result<Begun, Failure>,
) -> Result<Exit, Failure> {
    let mut summary = Summary::default();
    let (client, cancel, plan) = match begun {
        Ok(begun) => begun,
        Err(failure) => return summary.close(following, Err(failure)),
    };
    if !following.detach || cancel.was_requested() {
        let ending = Follower::new(workspace, client, plan).follow(cancel, &mut summary).await;
        return summary.close(following, ending);
    }
    if plan.following.json {
        output::json(json!({ "sessionId": plan.session, "turnId": plan.turn }))?;
    } else {
        output::line(&plan.session.0)?;
    }
    Ok(Exit::Done)
}

fn milliseconds(duration: Duration) -> u64 {
    duration.as_millis().try_into().unwrap_or(u64::MAX)
}
