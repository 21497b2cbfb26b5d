//! A stand-in listens on the service's socket, to end a connection at a moment that a real crash hits
//! only by chance.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::{UnixListener, UnixStream};

use serde_json::{Value, json};
use sidekeep_protocol::link::LINK_VERSION;

use super::{file, session_count};
use crate::harness::{PATIENCE, Project, Reply, assert_contains, wait_for};

struct Link(BufReader<UnixStream>);

/// Gives a session that the real service made.
fn listen(project: &Project) -> (UnixListener, String) {
    let session = project.rpc().create_session();
    project.stop_service();
    let listener = UnixListener::bind(file(project, "service.sock")).unwrap();
    listener.set_nonblocking(true).unwrap();
    (listener, session)
}

impl Link {
    fn accept(listener: &UnixListener, yielding: bool) -> Self {
        let (stream, _) = wait_for("the front to connect", || listener.accept().ok());
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        let mut link = Self(BufReader::new(stream));
        let connect = link.read();
        link.answer(
            &connect,
            json!({ "version": "0.0.1", "yielding": yielding, "linkVersion": LINK_VERSION }),
        );
        link
    }

    fn read(&mut self) -> Value {
        let mut line = String::new();
        self.0.read_line(&mut line).unwrap();
        serde_json::from_str(&line).unwrap()
    }

    fn answer(&mut self, request: &Value, result: Value) {
        writeln!(self.0.get_mut(), "{}", json!({ "id": request["id"], "result": result })).unwrap();
    }
}

fn leave(project: &Project, listener: UnixListener) {
    fs::remove_file(file(project, "service.sock")).unwrap();
    drop(listener);
}

#[test]
fn an_unanswered_change_is_sent_again_under_the_same_request_id() {
    let project = Project::new();
    let (listener, _) = listen(&project);
    let mut rpc = project.rpc();
    let id = rpc.begin("createSession", json!({}));

    let mut link = Link::accept(&listener, false);
    let first = link.read();
    assert!(first["params"]["requestId"].is_string());
    write!(link.0.get_mut(), r#"{{"id":{},"result":{{"sessionId":"cut sh"#, first["id"]).unwrap();
    leave(&project, listener);
    drop(link);

    let created = rpc.result(id);
    assert_eq!(rpc.call("createSession", first["params"].clone()), created);
    assert_eq!(session_count(&mut rpc), 2);
}

#[test]
fn an_older_service_that_yields_is_replaced() {
    let project = Project::new();
    let (listener, _) = listen(&project);
    let mut rpc = project.rpc();
    let id = rpc.begin("createSession", json!({}));

    let _still_open = Link::accept(&listener, true);
    leave(&project, listener);
    rpc.result(id);
    assert_eq!(session_count(&mut rpc), 2);
}

#[test]
fn a_front_gives_up_on_a_service_that_keeps_dying_and_tries_afresh_at_the_next_action() {
    let project = Project::new();
    let (listener, session) = listen(&project);
    let mut rpc = project.rpc();
    let attach = rpc.begin("attach", json!({ "sessionId": session }));
    let mut link = Link::accept(&listener, false);
    let request = link.read();
    link.answer(&request, json!({ "sessionId": session, "sequence": 1, "state": {} }));
    rpc.result(attach);
    let wait = rpc.begin("wait", json!({ "sessionId": session }));
    link.read();
    drop(link);

    for _ in 0..5 {
        let mut link = Link::accept(&listener, false);
        assert_eq!(link.read()["params"], json!({ "sessionId": session, "afterSequence": 1 }));
        assert_eq!(link.read()["method"], "sidekeep/wait");
    }
    assert_eq!(rpc.response(wait)["error"]["data"]["code"], "SERVICE_UNAVAILABLE");
    let notice = rpc.notification("notice", |notice| notice["code"] == "SERVICE_UNAVAILABLE");
    assert_contains(notice["message"].as_str().unwrap(), "service.log");

    leave(&project, listener);
    project.model.script([Reply::text("Back.")]);
    assert_eq!(rpc.turn(&session, "Hello?")["text"], "Back.");
    assert_eq!(rpc.notifications("event"), rpc.journal(&session)[1..]);
}
