use sidekeep_protocol::facts::{Finish, Usage};

use super::*;
use crate::complaint::Kind;
use crate::limits;

const TEXT: &str = include_str!("../../captures/chat-text.sse");
const CALL: &str = include_str!("../../captures/chat-toolcall.sse");
const CALL_TRUNCATED: &str = include_str!("../../captures/chat-toolcall-truncated.sse");

#[tokio::test]
async fn llama_cpp_text_reads_the_same_however_it_is_split() {
    let text = "The capital of France is Paris.".to_owned();
    assert_eq!(
        reply(TEXT).await,
        Reply { text, calls: vec![], finish: Finish::Stop, usage: None, opaque: Map::new() }
    );
}

#[tokio::test]
async fn a_llama_cpp_call_reads_the_same_however_it_is_split() {
    let reply = reply(CALL).await;
    let [call] = &reply.calls[..] else { panic!("{reply:?}") };
    assert_eq!((&*call.id, &*call.name), ("b8xPgxEgaBUujTBoj3SSLgCnAbeU8aaW", "read_file"));
    assert_eq!(call.arguments, r#"{"path": "a.txt"}"#);
    assert_eq!(reply.usage, Some(Usage { input_tokens: 294, output_tokens: 33, ..Usage::default() }));
    assert_eq!(reply.finish, Finish::Stop);
}

#[tokio::test]
async fn a_call_cut_by_the_length_limit_is_passed_on_as_such() {
    let reply = reply(CALL_TRUNCATED).await;
    assert_eq!((reply.finish, &*reply.calls[0].arguments), (Finish::Length, "{\""));
}

#[tokio::test]
async fn a_stream_cut_at_any_byte_is_a_failure_or_the_whole_reply() {
    for capture in [TEXT, CALL_TRUNCATED] {
        let whole = read_once(capture).await.unwrap();
        let reason = capture.find(r#""finish_reason":""#).unwrap();
        let finished = reason + capture[reason..].find('\n').unwrap();
        for at in 0..capture.len() {
            let head = Ok(Bytes::from(&capture.as_bytes()[..at]));
            let reset = stream::iter([head, Err(Failure::Broken("reset".to_owned()))]).boxed();
            for (result, needed) in
                [(read_once(&capture[..at]).await, 0), (read_body(Api::OpenAiChat, reset).await.0, 2)]
            {
                match result {
                    Ok(reply) if at >= finished => assert_eq!(Reply { usage: whole.usage, ..reply }, whole),
                    Err(Failure::Broken(_)) if at < finished + needed => {}
                    other => panic!("cut at byte {at} gave {other:?}"),
                }
            }
        }
    }
}

#[tokio::test]
async fn characters_survive_any_split_line_end_and_byte_order_mark() {
    let body = [text("é 日本"), text("語 🦀"), finish("stop")].concat();
    for body in [body.replace('\n', "\r\n"), body.replace('\n', "\r"), format!("\u{feff}{body}"), body] {
        assert_eq!(reply(&body).await.text, "é 日本語 🦀");
    }
}

#[tokio::test]
async fn comments_unknown_events_and_chunks_with_nothing_in_them_are_passed_over() {
    let noise = [
        ": PROCESSING\n\nretry: 100\n\nid: 4\n\ndata:\n\ndata: ping\n\ndata: 7\n\n",
        "event: ping\ndata: {not json\n\nevent: other\ndata: {\"error\": \"not ours\"}\n\n",
        &event(json!({"prompt_filter_results": [], "error": null})),
        &event(json!({"choices": []})),
        &event(json!({"choices": null, "usage": null})),
        &event(json!({"choices": [null]})),
        &event(json!({"choices": [{"index": 0, "finish_reason": ""}]})),
        &event(json!({"choices": [{"delta": null}]})),
        &event(json!({"choices": [{"index": 1, "delta": {"content": "another choice"}}]})),
        &delta(json!({"content": null, "tool_calls": null, "refusal": null})),
    ]
    .concat();
    let reply = reply(&[&*noise, &text("a"), &noise, &text("b"), &finish("stop")].concat()).await;
    assert_eq!((&*reply.text, reply.calls.len(), reply.opaque.len()), ("ab", 0, 0));
}

#[tokio::test]
async fn either_a_finish_reason_or_done_completes_a_reply() {
    for ending in [&*finish("stop"), finish("eos").trim_end(), DONE, "data:[DONE]"] {
        let reply = reply(&(text("a") + ending)).await;
        assert_eq!((&*reply.text, reply.finish), ("a", Finish::Stop));
    }
}

#[tokio::test]
async fn half_a_reply_is_never_whole() {
    let half_call =
        delta(json!({"tool_calls": [{"id": "a", "function": {"name": "read", "arguments": "{\"pa"}}]}));
    for body in [
        String::new(),
        text("a"),
        DONE.to_owned(),
        half_call + DONE,
        [text("a"), finish("stop"), text("goes on")].concat(),
        [&text("a"), "data: {\"choices\": [{\"del\n\n", &text("c"), &finish("stop")].concat(),
        text("a") + &finish("error") + DONE,
        text("a") + &finish("insufficient_system_resource") + DONE,
        r#"{"choices": [{"message": {"content": "a"#.to_owned(),
    ] {
        let result = read_all_ways(&body).await.0;
        assert!(matches!(result, Err(Failure::Broken(_))), "{body:?} gave {result:?}");
    }
}

#[tokio::test]
async fn a_reply_that_was_cut_short_stays_so() {
    for (reason, expected) in [("length", Finish::Length), ("content_filter", Finish::Filtered)] {
        assert_eq!(reply(&[text("a"), finish(reason), finish("stop")].concat()).await.finish, expected);
    }
}

#[tokio::test]
async fn usage_is_found_in_each_providers_place_and_zeros_do_not_replace_it() {
    let counts = |cached: Value| {
        let mut usage = object(json!({"prompt_tokens": 9, "completion_tokens": 2}));
        usage.extend(object(cached));
        usage
    };
    let zeros = event(json!({"usage": {"prompt_tokens": 0, "completion_tokens": 0}}));
    for chunk in [
        json!({"choices": [], "usage": counts(json!({"prompt_tokens_details": {"cached_tokens": 4}}))}),
        json!({"usage": counts(json!({"prompt_cache_hit_tokens": 4, "prompt_tokens_details": null}))}),
        json!({"choices": [{"usage": counts(json!({"cached_tokens": 4}))}]}),
    ] {
        let reply = reply(&[text("a"), finish("stop"), event(chunk), zeros.clone()].concat()).await;
        assert_eq!(
            reply.usage,
            Some(Usage {
                input_tokens: 9,
                output_tokens: 2,
                cached_tokens: 4,
                cache_write_tokens: 0,
                cost: None
            })
        );
    }
}

#[tokio::test]
async fn a_refusal_and_content_in_parts_are_text() {
    let thinking = json!({"type": "thinking", "thinking": [{"type": "text", "text": "Hm."}]});
    let parts = delta(json!({"content": [thinking, {"type": "text", "text": "No"}]}));
    let (reply, progress) =
        read_all_ways(&[parts, delta(json!({"refusal": "pe."})), finish("stop")].concat()).await;
    assert_eq!((&*reply.unwrap().text, &*shown(&progress, DeltaKind::Reasoning)), ("Nope.", "Hm."));
}

#[tokio::test]
async fn a_closing_message_does_not_double_the_text() {
    let closing = event(json!({"choices": [{"message": {"content": "ab"}, "finish_reason": "stop"}]}));
    assert_eq!(reply(&[text("a"), text("b"), closing].concat()).await.text, "ab");
}

#[tokio::test]
async fn a_server_that_ignores_stream_is_understood() {
    let call =
        json!({"id": "", "index": 0, "type": "function", "function": {"name": "glob", "arguments": ""}});
    let message =
        json!({"role": "assistant", "content": "é", "reasoning": "Hm.", "tool_calls": [call, call]});
    let document = json!({"choices": [{"message": message}], "usage": {"prompt_tokens": 3}});
    let reply = reply(&format!("\n \n{document:#}")).await;
    assert_eq!((&*reply.text, reply.calls.len(), reply.usage.unwrap().input_tokens), ("é", 2, 3));
    assert_eq!(reply.opaque, object(json!({"reasoning": "Hm."})));
}

#[tokio::test]
async fn an_error_after_a_status_of_200_is_judged_by_what_it_says() {
    let overloaded = json!({"type": "error", "error": {"type": "overloaded_error", "message": "Busy"}});
    let in_choice =
        json!({"choices": [{"error": {"code": 502, "message": "Busy"}, "finish_reason": "error"}]});
    for (body, kind) in [
        (text("a") + &event(overloaded.clone()), Kind::Passing),
        (text("a") + &event(in_choice) + DONE, Kind::Passing),
        (event(json!({"error": "Busy"})), Kind::Passing),
        ("event: error\ndata: Busy\n\n".to_owned(), Kind::Passing),
        (overloaded.to_string(), Kind::Passing),
        (event(json!({"error": {"code": 402, "message": "Busy"}})), Kind::Quota),
        (event(json!({"object": "error", "code": 400, "message": "Busy"})), Kind::Invalid),
        (event(json!({"error": {"code": "context_length_exceeded", "message": "Busy"}})), Kind::Overflow),
    ] {
        let Err(Failure::Complaint(complaint)) = read_all_ways(&body).await.0 else { panic!("{body}") };
        assert_eq!((complaint.kind, &*complaint.words), (kind, "Busy"), "{body}");
    }
}

#[tokio::test]
async fn an_endless_event_document_or_reply_ends_at_its_limit() {
    let filler = "x".repeat(1 << 16);
    let arguments = delta(json!({"tool_calls": [{"index": 0, "function": {"arguments": filler}}]}));
    for (start, piece, limit) in [
        ("data: ", filler.clone(), "an event of more than 16 MiB"),
        ("{\"a\": \"", filler.clone(), "an answer of more than 16 MiB"),
        ("", text(&filler), "a reply of more than 8 MiB"),
        ("", arguments, "a reply of more than 8 MiB"),
        ("", delta(json!({"reasoning": filler})), "a reply of more than 8 MiB"),
        ("", delta(json!({"unknown": vec![json!([]); 1000]})), "a reply of more than 8 MiB"),
    ] {
        let pieces = stream::repeat(Ok(Bytes::from(piece))).take(1000);
        let body = stream::iter([Ok(Bytes::from(start))]).chain(pieces).boxed();
        assert_eq!(read_body(Api::OpenAiChat, body).await.0, Err(Failure::TooLarge(limit.to_owned())));
    }
}

#[tokio::test]
async fn the_event_limit_does_not_bound_the_stream() {
    let padded = event(json!({"choices": [{"delta": {"content": "a"}}], "padding": "x".repeat(1 << 20)}));
    let (count, ending) = (limits::EVENT / padded.len() + 2, finish("stop"));
    let chunks = std::iter::repeat_n(padded.as_bytes(), count).chain([ending.as_bytes()]);
    assert_eq!(read_chunks_in(Api::OpenAiChat, chunks).await.0.unwrap().text, "a".repeat(count));
}
