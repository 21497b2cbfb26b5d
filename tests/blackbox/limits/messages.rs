//! The size and shape of a JSON-RPC message, on both framings.

use serde_json::json;
use sidekeep_protocol::limits::{FRAME, NESTING, VALUES};

use super::{Capped, FLOOD, nested};
use crate::harness::{Rpc, assert_contains};

/// Without its padding it holds 5 values, in 2 levels. The front adds a `requestId`.
fn padded(padding: &str) -> String {
    format!(r#"{{"jsonrpc":"2.0","id":"big","method":"sidekeep/createSession","params":{{"p":{padding}}}}}"#)
}

fn list(item: &str, count: usize) -> String {
    format!("[{}]", vec![item; count].join(","))
}

#[track_caller]
fn assert_carried_out(front: &mut Rpc, message: &str) {
    front.send(message);
    let response = front.response("big");
    assert!(response["result"]["sessionId"].is_string(), "{response}");
}

#[track_caller]
fn assert_refused(front: &mut Rpc, code: &str, limit: usize) {
    let refusal = front.message(code, |message| message["error"]["data"]["code"] == code);
    assert_contains(refusal["error"]["message"].as_str().unwrap(), &format!("limit of {limit}"));
}

#[test]
fn a_message_of_exactly_the_limit_is_carried_out() {
    let capped = Capped::new();
    let message = padded(&format!(r#""{}""#, "x".repeat(FRAME - padded(r#""""#).len())));
    for mut front in [capped.project.rpc(), capped.project.lsp()] {
        assert_carried_out(&mut front, &message);
    }
    capped.assert_lives_on();
}

#[test]
fn a_longer_one_is_refused_before_it_ends_and_is_never_held() {
    let capped = Capped::new();
    let piece = vec![b'x'; FRAME + 1];
    let header = format!("Content-Length: {FLOOD}\r\n\r\n");
    for (mut front, start) in [(capped.project.rpc(), ""), (capped.project.lsp(), &header)] {
        front.front.write(start);
        front.front.write(&piece);
        assert_refused(&mut front, "FRAME_TOO_LARGE", FRAME);
        (1..FLOOD / FRAME).for_each(|_| front.front.write(&piece));
        front.front.write("\n");
        front.create_session();
        assert_eq!(front.received().iter().filter(|message| message.get("error").is_some()).count(), 1);
    }
    capped.assert_lives_on();
}

#[test]
fn a_header_line_with_no_end_is_refused_and_is_never_held() {
    let capped = Capped::new();
    let mut lsp = capped.project.lsp();
    let piece = vec![b'x'; FRAME];
    (0..FLOOD / FRAME).for_each(|_| lsp.front.write(&piece));
    lsp.message("the refusal", |message| message["error"]["data"]["code"] == "PARSE_ERROR");
    lsp.front.write("\r\n\r\n");
    lsp.create_session();
    capped.assert_lives_on();
}

#[test]
fn a_message_cannot_swell_into_millions_of_values() {
    let capped = Capped::new();
    let chain = format!("{}0{}", r#"{"a":"#.repeat(99), "}".repeat(99));
    for (item, values) in [("0", 1), (r#"{"a":0}"#, 2), (&chain, 100)] {
        assert_carried_out(&mut capped.project.rpc(), &padded(&list(item, (VALUES - 6) / values)));
    }
    for mut front in [capped.project.rpc(), capped.project.lsp()] {
        front.send(padded(&list("0", FRAME / 2 - 100)));
        assert_refused(&mut front, "FRAME_TOO_LARGE", VALUES);
        front.call("hello", json!({}));
    }
    capped.assert_lives_on();
}

#[test]
fn nesting_works_to_its_limit_and_a_million_levels_are_refused() {
    let capped = Capped::new();
    for mut front in [capped.project.rpc(), capped.project.lsp()] {
        assert_carried_out(&mut front, &padded(&nested(NESTING - 2)));
        front.send(padded(&nested(1_000_000)));
        assert_refused(&mut front, "PARSE_ERROR", NESTING);
        front.call("hello", json!({}));
    }
    capped.assert_lives_on();
}
