use sidekeep_protocol::facts::{AgentAction, ContextEpoch, ModelReply, Origin, Usage, UserInput};

use super::*;

/// By estimate, 100 tokens of new input and a reply of 50.
fn step(member: &mut Member, usage: Option<(u64, u64)>) {
    let usage =
        usage.map(|(input_tokens, output_tokens)| Usage { input_tokens, output_tokens, ..Usage::default() });
    let reply = json!({ "reply_id": "r", "request_hash": "h", "finish": "stop", "usage": usage });
    member.apply(&record(1, UserInput::new(Origin::Person, "x".repeat(400), None)));
    member.apply(&record(2, payload::<ModelReply>(reply)));
    member.apply(&record(3, AgentAction::respond(&"x".repeat(200 - r#"{"content":""}"#.len()))));
}

/// What is enforced, and what is shown.
fn spent_after(usages: &[Option<(u64, u64)>]) -> (u64, Option<u64>) {
    let mut member = member(json!({}));
    usages.iter().for_each(|usage| step(&mut member, *usage));
    (member.spent.total(), member.spent.measured())
}

#[test]
fn history_that_is_sent_again_is_not_counted_again() {
    assert_eq!(spent_after(&[Some((1000, 10))]), (1010, Some(1010)));
    assert_eq!(spent_after(&[Some((1000, 10)), Some((1110, 20)), Some((1135, 1))]), (1136, Some(1136)));
}

#[test]
fn a_request_that_shrank_gives_nothing_back() {
    let mut member = member(json!({}));
    step(&mut member, Some((1000, 10)));
    let epoch = json!({
        "model": "p/m", "api": "openai-chat", "parameters": {}, "system": "a", "tools": "b", "estimated_tokens": 1,
    });
    member.apply(&record(4, payload::<ContextEpoch>(epoch)));
    step(&mut member, Some((200, 10)));
    step(&mut member, Some((310, 10)));
    assert_eq!(member.spent.total(), 1130);
}

#[test]
fn input_is_estimated_only_where_the_count_fails_to_grow() {
    assert_eq!(spent_after(&[Some((1000, 10)); 3]), (1230, Some(1030)));
    assert_eq!(spent_after(&[Some((1000, 10)), Some((990, 10))]), (1120, Some(1020)));
    // Reasoning counts as output, and is not always sent again.
    assert_eq!(spent_after(&[Some((1000, 500)), Some((1020, 10))]), (1510, Some(1510)));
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
