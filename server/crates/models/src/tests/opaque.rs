use super::*;
use crate::limits;

/// The opaque fields, and the reasoning that the user saw.
async fn gather(deltas: impl IntoIterator<Item = Value>) -> (Value, String) {
    let body: String = deltas.into_iter().map(delta).chain([finish("stop")]).collect();
    let (reply, progress) = read_all_ways(&body).await;
    (reply.unwrap().opaque.into(), shown(&progress, DeltaKind::Reasoning))
}

#[tokio::test]
async fn reasoning_is_joined_and_shown_under_either_name() {
    for name in ["reasoning_content", "reasoning"] {
        let pieces = [json!(""), json!("ha"), json!("ha"), Value::Null].map(|piece| json!({name: piece}));
        assert_eq!(gather(pieces).await, (json!({name: "haha"}), "haha".to_owned()));
    }
}

#[tokio::test]
async fn empty_reasoning_is_kept_and_null_is_not() {
    let (opaque, _) = gather([json!({"reasoning_content": "", "reasoning": null})]).await;
    assert_eq!(opaque, json!({"reasoning_content": ""}));
}

#[tokio::test]
async fn a_signed_block_is_joined_with_its_signature_and_shown_once() {
    let block = |fields: Value| {
        let mut block =
            object(json!({"type": "reasoning.text", "format": "anthropic-claude-v1", "index": 0}));
        block.extend(object(fields));
        block
    };
    let deltas = [
        json!({"reasoning": "Let", "reasoning_details": [block(json!({"text": "Let", "signature": null}))]}),
        json!({"reasoning": " me", "reasoning_details": [block(json!({"text": " me"}))]}),
        json!({"reasoning": null, "reasoning_details": [block(json!({"signature": "c2ln"}))]}),
        json!({"reasoning_details": [block(json!({"text": " again"}))]}),
        json!({"reasoning_details": []}),
    ];
    let blocks = [block(json!({"text": "Let me", "signature": "c2ln"})), block(json!({"text": " again"}))];
    let expected = json!({"reasoning": "Let me", "reasoning_details": blocks});
    assert_eq!(gather(deltas).await, (expected, "Let me again".to_owned()));
}

#[tokio::test]
async fn blocks_that_differ_or_are_encrypted_stay_apart() {
    let blocks = [
        json!({"type": "reasoning.summary", "summary": "a", "index": 0}),
        json!({"type": "reasoning.summary", "summary": "b", "index": 1}),
        json!({"type": "reasoning.encrypted", "data": "AA", "index": 1}),
        json!({"type": "reasoning.encrypted", "data": "BB", "index": 1}),
    ];
    let (opaque, _) = gather(blocks.iter().map(|block| json!({"reasoning_details": [block]}))).await;
    assert_eq!(opaque, json!({"reasoning_details": blocks}));
}

#[tokio::test]
async fn unknown_fields_are_kept_without_doubling_a_label() {
    let deltas = [
        json!({"role": "assistant", "channel": "analysis", "label": "x", "notes": "a", "more": {"n": 1}}),
        json!({"role": "assistant", "label": "x", "notes": "b", "more": {"n": 2, "flag": false}}),
        json!({"label": "", "more": {"n": null}}),
    ];
    assert_eq!(gather(deltas).await.0, json!({"label": "x", "notes": "ab", "more": {"n": 2, "flag": false}}));
}

#[tokio::test]
async fn geminis_signature_stays_with_its_call() {
    let signature = json!({"google": {"thought_signature": "c2ln"}});
    let call = |id| json!({"id": id, "type": "function", "function": {"name": "glob", "arguments": "{}"}});
    let mut signed = call("1");
    signed["extra_content"] = signature.clone();
    let reply = reply(&(delta(json!({"tool_calls": [signed, call("2")]})) + &finish("stop"))).await;
    let opaque: Vec<_> = reply.calls.into_iter().map(|call| call.opaque).collect();
    assert_eq!(opaque, [object(json!({"extra_content": signature})), Map::new()]);
}

#[tokio::test]
async fn a_field_too_deep_for_the_journal_is_refused() {
    let nested = |depth| {
        delta(json!({"deep": (0..depth).fold(json!(1), |inner, _| json!([inner]))})) + &finish("stop")
    };
    assert!(read_once(&nested(limits::OPAQUE_DEPTH)).await.unwrap().opaque.contains_key("deep"));
    assert!(matches!(read_once(&nested(limits::OPAQUE_DEPTH + 1)).await, Err(Failure::TooLarge(_))));
}
