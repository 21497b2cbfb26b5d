//! Tools that do, by a number, whatever real ones might. Zero is always the plain way.

use sidekeep_domain::{Ask, Intent, ToolOutcome, digest};
use sidekeep_engine::{Clearance, Input, Job};
use sidekeep_protocol::SessionId;
use sidekeep_protocol::facts::{Access, ChangeCounts, Changes, FileDelta, FileSeen, Inquiry, Place};

use super::model;

pub fn examine(id: &SessionId, job: &Job, clearance: &Clearance, choice: usize) -> Input {
    if choice % 9 == 2 && job.answers.inquiries.is_empty() {
        return Input::Ask { call: job.call_id.clone(), ask: inquiry(choice) };
    }
    let text = |name: &str| job.params[name].as_str().unwrap().to_owned();
    let access = match job.name.as_str() {
        "read" if text("path") == "out" => Access::Read { path: text("path"), place: Place::Outside },
        "read" => Access::Read { path: text("path"), place: Place::Workspace },
        "write" => Access::Write { path: text("path"), place: Place::Workspace },
        "shell" => Access::Command { command: text("command"), confinement: Default::default() },
        name => unreachable!("{name} is never proposed"),
    };
    if matches!(access, Access::Read { .. }) && clearance.allows(&access) {
        return result(id, job, choice);
    }
    Input::Examined { call: job.call_id.clone(), intent: Intent::of(access) }
}

pub fn result(id: &SessionId, job: &Job, choice: usize) -> Input {
    let output =
        format!("{} {}{}", job.sequence, "output ".repeat([0, 70, 300][choice % 3]), model::secret(id));
    let path = job.params["path"].as_str().filter(|_| job.name == "read");
    let seen = path.map(|path| FileSeen { path: path.to_owned(), hash: digest(output.as_bytes()) });
    let outcome = match choice % 7 {
        1 => ToolOutcome { output, exit_code: Some(1), ..ToolOutcome::error("it failed") },
        // A command that runs on has no exit code yet.
        _ if job.params["background"] == true => ToolOutcome::ok(output),
        3 if job.name == "shell" => {
            let changes =
                Changes { counts: ChangeCounts { source: 1, ignored: 0, git: 0 }, ..Changes::default() };
            ToolOutcome { changes: Some(changes.into()), exit_code: Some(0), ..ToolOutcome::ok(output) }
        }
        _ => ToolOutcome { seen, exit_code: Some(0), ..ToolOutcome::ok(output) },
    };
    Input::Finished { call: job.call_id.clone(), outcome }
}

/// The question of a call that has started.
pub fn question(job: &Job, choice: usize) -> Input {
    let permission = Ask::Permission(Access::Read { path: "out".into(), place: Place::Outside });
    Input::Ask {
        call: job.call_id.clone(),
        ask: if choice.is_multiple_of(3) { permission } else { inquiry(choice) },
    }
}

fn inquiry(choice: usize) -> Ask {
    let (key, title) = ("which".to_owned(), "Which one?".to_owned());
    let is_optional = choice.is_multiple_of(2);
    Ask::Inquiry(Inquiry { key, title, detail: None, options: Vec::new(), takes_text: true, is_optional })
}

pub fn changed_file() -> FileDelta {
    FileDelta { path: "in".into(), before: Some(digest(b"old")), after: Some(digest(b"new")), mode: None }
}
