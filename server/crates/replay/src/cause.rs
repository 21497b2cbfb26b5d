//! From a recorded decision back to what it answered. A new kind of input needs an arm here.
//!
//! Only what came from outside is taken: a person's words, a model's reply, a tool's result. What the engine
//! made of it is left for the engine to make again.

use sidekeep_domain::{Intent, ProposedCall, Reply, ToolOutcome};
use sidekeep_engine::{Choice, Chore, Input, Session, Work};
use sidekeep_protocol::facts::{
    Access, AgentAction, Answer, ApprovalResolved, CutReason, Decision, FileChange, FilesChanged, ModelReply,
    Origin, Place, Reason, SessionEvent, ToolResult, ToolStatus, TurnOptions,
};
use sidekeep_protocol::{CallId, Digest, Fact, Record, TurnId};

/// For an event that is a decision by itself.
pub fn chore(session: &Session, record: &Record) -> Option<Chore> {
    Some(match record.fact.clone() {
        Fact::SessionEvent(event) => match event {
            SessionEvent::Created { title, model } => Chore::Create { title, model },
            SessionEvent::Attached { client } => Chore::Attached { client },
            SessionEvent::Detached { client } => Chore::Detached { client },
            SessionEvent::Renamed { title } => Chore::Rename { title },
            SessionEvent::BackgroundEnded { id, message } => Chore::EndCommand { id, message },
            SessionEvent::Silent => Chore::Silent,
            SessionEvent::Archived => Chore::Archive { archived: true },
            SessionEvent::Unarchived => Chore::Archive { archived: false },
            _ => return None,
        },
        Fact::PinsChanged(mut changed) => {
            match session.state(None).pins.into_iter().find(|pin| !changed.pins.contains(pin)) {
                Some(text) => Chore::Unpin { text },
                None => Chore::Pin { text: changed.pins.pop()? },
            }
        }
        Fact::Checkpoint(checkpoint) => {
            Chore::Checkpoint { trigger: checkpoint.trigger, label: checkpoint.label }
        }
        Fact::AssistGenerated(said) => Chore::Assist(said),
        Fact::SuggestionDismissed(dismissed) => {
            Chore::Dismiss { for_message: Some(dismissed.for_message_id) }
        }
        Fact::SystemError(error) if record.turn.is_none() => Chore::Report(error),
        _ => return None,
    })
}

/// What may have led to these events of one session, the likeliest first. `work` is what the engine wanted
/// done at the time.
pub fn inputs(session: &Session, work: &[Work], records: &[Record]) -> Vec<Input> {
    let likeliest = input(session, work, records);
    // A call can fail as it is examined or as it runs, and its result does not say which.
    let has_failed =
        matches!(&likeliest, Some(Input::Finished { outcome, .. }) if outcome.status == ToolStatus::Error);
    let failed_unstarted = examined(work, records).filter(|_| has_failed);
    let on_the_tree = work.iter().find_map(|work| match work {
        Work::ActOnTheTree { job, .. } => Some(Input::ActOnTheTree(job.call_id.clone())),
        _ => None,
    });
    [likeliest, failed_unstarted, on_the_tree]
        .into_iter()
        .flatten()
        .filter(|input| is_awaited(input, work))
        .collect()
}

fn input(session: &Session, work: &[Work], records: &[Record]) -> Option<Input> {
    let (first, rest) = records.split_first()?;
    Some(match first.fact.clone() {
        Fact::UserInput(input) if input.origin == Origin::Service => Input::Resume,
        Fact::UserInput(input) => Input::Prompt {
            text: input.content,
            attachments: input.attachments,
            delivery: input.delivery.unwrap_or_default(),
            options: input.options,
        },
        Fact::ApprovalResolved(resolved) => approval(resolved)?,
        Fact::CompactionRequested(_) => Input::Compact,
        Fact::Reverted(reverted) => Input::Revert { reverted, planned_at: session.sequence() },

        Fact::ModelReply(reply) => replied(reply, rest),
        Fact::SystemError(error) => Input::ModelFailed(error),
        Fact::ReplyCut(cut) => match (cut.reason, input(session, work, rest)) {
            (CutReason::Restart, Some(Input::Suspend)) => Input::Suspend,
            (CutReason::Restart, _) => Input::Recover,
            (_, Some(input)) => input,
            (CutReason::Failed, None) => Input::Retrying,
            (CutReason::Interrupted, None) => Input::Interrupt { turn: first.turn.clone() },
        },
        Fact::Compacted(compacted) => {
            let (summary, usage) = compacted.summary.map(|summary| (summary.text, summary.usage)).unzip();
            Input::Compacted { summary: summary.unwrap_or_default(), usage: usage.flatten() }
        }

        Fact::ToolResult(result) if result.access.is_none() => finished(result),
        Fact::ToolResult(_) | Fact::ToolStarted(_) | Fact::ApprovalRequested(_) => examined(work, records)?,
        Fact::RulesChanged(_) | Fact::ContextEpoch(_) | Fact::InstructionsChanged(_)
            if is_awaited(&Input::ToolsListed, work) =>
        {
            Input::ToolsListed
        }
        Fact::RulesChanged(_) => examined(work, rest)?,
        // A child is blocked by a switch of the branch.
        Fact::SubsessionCheckpoint(_) => examined(work, records)?,
        Fact::FilesChanged(changed) => Input::Surveyed(changed),
        Fact::FilesRestored(restored) => Input::Restored(restored),

        Fact::SessionEvent(_) if choice(first).is_some() => chosen(session, work, records),
        Fact::SessionEvent(event) => lifecycle(session, work, event, records)?,
        _ => return None,
    })
}

fn choice(record: &Record) -> Option<Choice> {
    match &record.fact {
        Fact::SessionEvent(SessionEvent::ModelChosen { model }) => Some(Choice::Model(model.clone())),
        Fact::SessionEvent(SessionEvent::EffortChosen { effort }) => Some(Choice::Effort(*effort)),
        Fact::SessionEvent(SessionEvent::ModeChosen { mode }) => Some(Choice::Mode(*mode)),
        _ => None,
    }
}

/// While a tree runs, a prompt's model is chosen at once.
fn chosen(session: &Session, work: &[Work], records: &[Record]) -> Input {
    let choices: Vec<_> = records.iter().map_while(choice).collect();
    match (&choices[..], input(session, work, &records[choices.len()..])) {
        ([Choice::Model(model)], Some(Input::Prompt { text, attachments, delivery, options })) => {
            let options = TurnOptions { model: Some(model.clone()), ..options };
            Input::Prompt { text, attachments, delivery, options }
        }
        _ => Input::Choose(choices),
    }
}

fn lifecycle(session: &Session, work: &[Work], event: SessionEvent, records: &[Record]) -> Option<Input> {
    let reason = match event {
        SessionEvent::Forked { .. } | SessionEvent::Imported => return Some(Input::Copied(event)),
        SessionEvent::Suspended => return Some(Input::Suspend),
        SessionEvent::Resumed { reason: Reason::User } => return Some(Input::Resume),
        SessionEvent::Resumed { .. } | SessionEvent::Paused { .. } => return Some(Input::Recover),
        SessionEvent::TurnEnded(_) if records[0].turn.as_ref() == session.open_turn() => {
            return Some(Input::Surveyed(FilesChanged { files: Vec::new(), incomplete: None }));
        }
        SessionEvent::TurnEnded(ending) => ending.reason?,
        SessionEvent::Interrupting { reason } => reason,
        _ => return None,
    };
    match reason {
        Reason::User => Some(Input::Interrupt { turn: only_interrupted(records) }),
        Reason::Timeout => Some(Input::Deadline),
        Reason::BranchChanged => examined(work, records),
        _ => None,
    }
}

/// Whether the engine, as it is today, asks for the work that `input` reports on.
fn is_awaited(input: &Input, work: &[Work]) -> bool {
    let any = |wanted: &dyn Fn(&Work) -> bool| work.iter().any(wanted);
    match input {
        Input::Replied { .. } | Input::ToolsListed => any(&|work| matches!(work, Work::Reply { .. })),
        Input::Compacted { .. } => any(&|work| matches!(work, Work::Compact { .. })),
        Input::Retrying | Input::ModelFailed(_) => {
            any(&|work| matches!(work, Work::Reply { .. } | Work::Compact { .. }))
        }
        Input::Examined { call, .. } => any(&|work| examinee(work) == Some(call)),
        Input::Finished { call, outcome } => any(&|work| match work {
            Work::Examine { job, .. } | Work::Perform { job, .. } => job.call_id == *call,
            // A spawn may have been refused for settings that no event records.
            Work::ActOnTheTree { job, spawns } => {
                job.call_id == *call && *spawns && outcome.status == ToolStatus::Error
            }
            _ => false,
        }),
        _ => true,
    }
}

fn only_interrupted(records: &[Record]) -> Option<TurnId> {
    let is_interrupt = |record: &&Record| match &record.fact {
        Fact::SessionEvent(SessionEvent::Interrupting { reason }) => *reason == Reason::User,
        Fact::SessionEvent(SessionEvent::TurnEnded(ending)) => ending.reason == Some(Reason::User),
        _ => false,
    };
    let first = &records[0].turn;
    first.clone().filter(|_| records.iter().filter(is_interrupt).all(|record| record.turn == *first))
}

fn approval(ApprovalResolved { approval_id, decision, reason }: ApprovalResolved) -> Option<Input> {
    let mut decisions = [Decision::Once, Decision::Always, Decision::Deny].into_iter();
    Some(Input::Approve {
        id: approval_id,
        decision: decisions.find(|d| Answer::from(*d) == decision)?,
        reason,
    })
}

fn replied(
    ModelReply { reply_id, request_hash, finish, usage, opaque }: ModelReply,
    rest: &[Record],
) -> Input {
    let actions = || {
        rest.iter().filter_map(|record| match &record.fact {
            Fact::AgentAction(action) => Some(action),
            _ => None,
        })
    };
    let call = |action: &AgentAction| {
        Some(ProposedCall {
            id: action.call_id.clone()?.0,
            name: action.action_type.clone(),
            arguments: action.malformed.clone().unwrap_or_else(|| action.params.to_string()),
            opaque: action.opaque.clone(),
        })
    };
    let (text, calls) =
        (actions().filter_map(AgentAction::text).collect(), actions().filter_map(call).collect());
    Input::Replied { id: reply_id, request_hash, reply: Reply { text, calls, finish, usage, opaque } }
}

fn finished(ToolResult { call_id, status, output, error, exit_code, seen, images, .. }: ToolResult) -> Input {
    Input::Finished {
        call: call_id,
        outcome: ToolOutcome { status, output, error, exit_code, seen, images, blocked_on: None },
    }
}

/// `verdict` begins with what came of the examination. Where that does not say what the call was to do,
/// nothing depended on it, and a harmless read stands in.
fn examined(work: &[Work], verdict: &[Record]) -> Option<Input> {
    let harmless = Access::Read { path: String::new(), place: Place::Workspace };
    let (call, access, change, problem) = match verdict.first().map(|record| record.fact.clone()) {
        Some(Fact::ToolStarted(started)) => (started.call_id, started.access, started.change, None),
        Some(Fact::ToolResult(result)) => match result.access {
            Some(denied) => (result.call_id, denied, None, None),
            None => (result.call_id, harmless, None, result.error),
        },
        Some(Fact::ApprovalRequested(asked)) if asked.call_id.is_some() => {
            let change = |diff| FileChange {
                path: String::new(),
                before: asked.before,
                after: Digest::from(""),
                diff,
            };
            (asked.call_id?, asked.access, asked.diff.map(change), None)
        }
        _ => (work.iter().find_map(examinee)?.clone(), harmless, None, None),
    };
    Some(Input::Examined { call, intent: Intent { access, change, problem } })
}

fn examinee(work: &Work) -> Option<&CallId> {
    match work {
        Work::Examine { job, .. } => Some(&job.call_id),
        _ => None,
    }
}
