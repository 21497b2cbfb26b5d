//! A turn outlives its front.

mod aftermath;
mod bounds;
mod commands;
mod crashes;
mod edits;
mod kills;

use std::os::unix::process::CommandExt;

use rustix::process::{Pid, kill_process_group};
use serde_json::json;

use crate::harness::{Framing, Gate, Project, Reply, Rpc, Signal, sequences};

/// The front goes away mid-reply. All the rest of the turn happens with no client.
#[track_caller]
fn assert_the_turn_outlives(connect: fn(&Project) -> Rpc, end: fn(&mut Rpc)) {
    let (project, gate) = (Project::new(), Gate::new());
    project.model.script([
        Reply::text("Working.").and_gate(&gate).and_call("write", json!({"path": "a.txt", "content": "a\n"})),
        Reply::shell("cat a.txt >> b.txt"),
        Reply::text("Done."),
    ]);
    let mut first = connect(&project);
    let session = first.start_turn("Work.");
    first.delta("Working.");
    let service = project.wait_for_service();
    end(&mut first);
    first.wait_for_exit();
    gate.open();
    project.wait_for_event(&session, "turn_ended");
    assert_eq!(project.read("b.txt"), "a\n");

    let mut heard = first.notifications("event");
    let mut second = connect(&project);
    second.attach(&session, *sequences(&heard).last().unwrap());
    assert_eq!(second.answer(&session), "Done.");
    let journal = second.journal(&session);
    second.notification("event", |event| Some(event) == journal.last());
    heard.extend(second.notifications("event"));
    assert_eq!(heard, journal);
    assert_eq!((project.service_pid(), project.model.request_count()), (Some(service), 3));
}

#[test]
fn a_turn_outlives_the_closing_of_its_fronts_stdin() {
    for connect in [Project::rpc, Project::lsp] {
        assert_the_turn_outlives(connect, |rpc| rpc.front.close_stdin());
    }
}

#[test]
fn a_turn_outlives_a_sighup_to_its_front() {
    for connect in [Project::rpc, Project::lsp] {
        assert_the_turn_outlives(connect, |rpc| rpc.front.signal(Signal::HUP));
    }
}

#[test]
fn a_turn_outlives_a_sigkill_to_its_front() {
    for connect in [Project::rpc, Project::lsp] {
        assert_the_turn_outlives(connect, |rpc| rpc.front.signal(Signal::KILL));
    }
}

#[test]
fn a_turn_outlives_a_sigkill_to_its_fronts_whole_process_group() {
    assert_the_turn_outlives(
        |project| Rpc::start(project.command(&["rpc"]).process_group(0), Framing::Lines),
        |rpc| {
            kill_process_group(Pid::from_raw(rpc.front.pid().cast_signed()).unwrap(), Signal::KILL).unwrap()
        },
    );
}
