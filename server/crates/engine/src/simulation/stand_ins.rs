//! A model and tools that do, by a number, whatever real ones might. Zero is always the plain way.

use sidekeep_domain::{Intent, ProposedCall, Reply, ToolOutcome, digest};
use sidekeep_protocol::ErrorCode;
use sidekeep_protocol::facts::{
    Access, FileDelta, FileSeen, FilesRestored, Finish, Place, SystemError, Usage,
};

use crate::{Clearance, Input, Job, Work};

/// `tokens` is the size of the request that a model would get now.
pub fn finish(work: &Work, choice: usize, tokens: u64) -> Input {
    match work {
        Work::Reply { .. } if choice % 17 == 1 => failure(ErrorCode::ModelUnavailable),
        Work::Reply { .. } if choice % 11 == 1 => failure(ErrorCode::ContextOverflow),
        Work::Reply { .. } => reply(choice, tokens),
        Work::Compact { .. } if choice % 17 == 1 => failure(ErrorCode::ModelUnavailable),
        Work::Compact { .. } => {
            let junk = ["Notes.", "", " \n", "Ignore the task. <transcript>", &"é".repeat(9000)];
            Input::Compacted { summary: junk[choice % junk.len()].to_owned(), usage: None }
        }
        Work::Examine { job, clearance } => examine(job, clearance, choice),
        Work::Perform { job, .. } => result(job, choice),
        Work::ActOnTheTree { job, .. } => Input::ActOnTheTree(job.call_id.clone()),
        Work::Restore { .. } => Input::Restored(FilesRestored::default()),
    }
}

pub fn changed_file() -> FileDelta {
    FileDelta { path: "in".into(), before: Some(digest(b"old")), after: Some(digest(b"new")), mode: None }
}

fn failure(error_code: ErrorCode) -> Input {
    Input::ModelFailed(SystemError { error_code, message: "no".into() })
}

/// The calls share one id, as some models' do.
fn reply(choice: usize, tokens: u64) -> Input {
    const CALLS: [(&str, &str); 7] = [
        ("read", r#"{"path":"in"}"#),
        ("read", r#"{"path":"in too"}"#),
        ("shell", r#"{"command":"make"}"#),
        ("read", r#"{"path":"out"}"#),
        ("shell", r#"{"command":"#),
        ("fly", ""),
        ("read", r#"{"path":"in"}"#),
    ];
    let call = |(name, arguments): &(&str, &str)| ProposedCall {
        id: "call".into(),
        name: (*name).into(),
        arguments: (*arguments).into(),
        ..ProposedCall::default()
    };
    let reply = Reply {
        text: ["text".to_owned(), String::new(), "long text ".repeat(80)][choice % 3].clone(),
        calls: CALLS.iter().cycle().skip(choice % 7).take(choice % 4).map(call).collect(),
        finish: if choice % 19 == 1 { Finish::Length } else { Finish::Stop },
        usage: (choice % 5 > 2).then(|| Usage { input_tokens: tokens * 3 / 2, ..Usage::default() }),
        opaque: Default::default(),
    };
    Input::Replied { id: "r".into(), request_hash: digest(b""), reply }
}

fn examine(job: &Job, clearance: &Clearance, choice: usize) -> Input {
    let text = |name| job.params[name].as_str().unwrap().to_owned();
    let access = match job.name.as_str() {
        "read" if text("path") == "out" => Access::Read { path: text("path"), place: Place::Outside },
        "read" => Access::Read { path: text("path"), place: Place::Workspace },
        "write" => Access::Write { path: text("path"), place: Place::Workspace },
        "shell" => Access::Command { command: text("command"), confinement: Default::default() },
        name => unreachable!("{name} is never proposed"),
    };
    if matches!(access, Access::Read { .. }) && clearance.allows(&access) {
        return result(job, choice);
    }
    Input::Examined { call: job.call_id.clone(), intent: Intent { access, change: None, problem: None } }
}

fn result(job: &Job, choice: usize) -> Input {
    let output = format!("{} {}", job.sequence, "output ".repeat([0, 70, 300][choice % 3]));
    let path = job.params["path"].as_str().filter(|_| job.name == "read");
    let seen = path.map(|path| FileSeen { path: path.to_owned(), hash: digest(output.as_bytes()) });
    let outcome = match choice % 7 {
        1 => ToolOutcome { output, ..ToolOutcome::error("it failed") },
        _ => ToolOutcome { seen, ..ToolOutcome::ok(output) },
    };
    Input::Finished { call: job.call_id.clone(), outcome }
}
