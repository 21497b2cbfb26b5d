use sidekeep_protocol::facts::{AgentAction, ModelReply, Origin, Usage, UserInput};

use super::*;

/// Each step is 100 tokens of new input and a reply of 50, by estimate. Gives what is enforced and shown.
fn spent_after(usages: &[Option<(u64, u64)>]) -> (u64, Option<u64>) {
    let mut member = member(json!({}));
    for usage in usages {
        let usage = usage.map(|(input_tokens, output_tokens)| Usage {
            input_tokens,
            output_tokens,
            ..Usage::default()
        });
        let reply = json!({ "reply_id": "r", "request_hash": "h", "finish": "stop", "usage": usage });
        member.apply(&record(1, UserInput::new(Origin::Person, "x".repeat(400), None)));
        member.apply(&record(2, payload::<ModelReply>(reply)));
        member.apply(&record(3, AgentAction::respond(&"x".repeat(200 - r#"{"content":""}"#.len()))));
    }
    (member.spent.total(), member.spent.measured())
}

#[test]
fn history_that_is_sent_again_is_not_counted_again() {
    assert_eq!(spent_after(&[Some((1000, 10))]), (1010, Some(1010)));
    assert_eq!(spent_after(&[Some((1000, 10)), Some((1110, 20)), Some((1135, 1))]), (1136, Some(1136)));
}

#[test]
fn a_request_that_shrank_gives_nothing_back() {
    assert_eq!(spent_after(&[Some((1000, 10)), Some((200, 10)), Some((310, 10))]).0, 1130);
}

#[test]
fn what_the_provider_does_not_count_is_estimated_and_never_shown() {
    assert_eq!(spent_after(&[None, None]), (300, None));
    assert_eq!(spent_after(&[Some((0, 0)), Some((0, 0))]), (300, None));
    assert_eq!(spent_after(&[Some((1000, 10)), None]), (1160, Some(1010)));
    assert_eq!(spent_after(&[None, Some((1000, 10))]).0, 1010);
}

#[test]
fn absurd_counts_do_not_wrap_around() {
    assert_eq!(spent_after(&[Some((u64::MAX, u64::MAX)), None, Some((1, u64::MAX))]).0, u64::MAX);
}
