//! An edit that answers `ok` has lost nothing.

use super::*;
use crate::harness::{Reply, assert_contains, payloads};

#[test]
fn every_edit_that_two_sessions_make_to_one_file_is_in_it_or_has_failed() {
    const EDITS: usize = 150;
    let line = |session: usize, number: usize| format!("<{session} {number}>");
    let text: String = (0..2 * EDITS).map(|place| line(place % 2, place / 2) + " to do\n").collect();
    let project = project_with([("shared", &text)]);
    let mut agents = [(); 2].map(|()| Agent::new(&project));
    let edits = |session: usize| {
        let mark = |number| {
            edit("shared", &(line(session, number) + " to do"), &(line(session, number) + " done!")).1
        };
        (1..EDITS).fold(Reply::call("edit", mark(0)), |reply, number| reply.and_call("edit", mark(number)))
    };
    let gate = crate::harness::Gate::new();
    for (session, agent) in agents.iter_mut().enumerate() {
        project.model.script([edits(session).and_gate(&gate)]);
        agent.rpc.prompt(&agent.session, "Do them.");
        crate::harness::wait_until("its request", || project.model.request_count() > session);
    }
    project.model.script([Reply::text("Done."), Reply::text("Done.")]);
    gate.open();
    agents.iter_mut().for_each(|agent| _ = agent.rpc.answer(&agent.session));

    let shared = project.read("shared");
    for (session, agent) in agents.iter_mut().enumerate() {
        let journal = agent.journal();
        let said: Vec<_> =
            payloads(&journal, "ToolResult").iter().map(|result| result["status"] == "ok").collect();
        let found: Vec<_> =
            (0..EDITS).map(|number| shared.contains(&(line(session, number) + " done!"))).collect();
        assert!(said == found && said.contains(&true), "session {session}: {said:?}\n{shared}");
    }
}

#[test]
fn text_in_another_encoding_takes_only_ascii() {
    let (project, greeting) = (Project::new(), b"// \x82\xb1\x82\xf1\x82\xc9\x82\xbf\x82\xcd\n".as_slice());
    project.write("a.c", [greeting, b"name\n"].concat());
    let [refused, plain] = project.run_tools([edit("a.c", "name", "名前"), edit("a.c", "name", "title")]);

    assert_contains(refused.failure(), "it is not in UTF-8, and the new text is not plain ASCII");
    plain.ok();
    assert_eq!(fs::read(project.path("a.c")).unwrap(), [greeting, b"title\n"].concat());
}
