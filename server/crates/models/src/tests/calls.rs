use super::*;
use crate::limits;

const A: &str = r#"{"path":"a"}"#;
const B: &str = r#"{"path":"b"}"#;

/// An index, an id, a name and arguments.
type Fragment<'a> = (Option<usize>, &'a str, &'a str, &'a str);

fn stream_of(fragments: impl IntoIterator<Item = Value>) -> String {
    let deltas = fragments.into_iter().map(|fragment| delta(json!({"tool_calls": [fragment]})));
    deltas.chain([finish("stop")]).collect()
}

/// Tries an empty field as an empty string and as null.
async fn check(fragments: &[Fragment<'_>], expected: &[(&str, &str, &str)]) {
    for empty in [json!(""), Value::Null] {
        let field = |text: &str| if text.is_empty() { empty.clone() } else { json!(text) };
        let body = stream_of(fragments.iter().map(|(index, id, name, arguments)| {
            json!({"index": index, "id": field(id), "function": {"name": field(name), "arguments": field(arguments)}})
        }));
        let reply = read_once(&body).await.unwrap();
        let calls: Vec<_> =
            reply.calls.iter().map(|call| (&*call.id, &*call.name, &*call.arguments)).collect();
        assert_eq!(calls, expected, "{body}");
    }
}

#[tokio::test]
async fn different_ids_are_different_calls_with_no_index_or_one_index() {
    for index in [None, Some(0)] {
        let both = [("1", "read", A), ("2", "read", B)];
        check(&[(index, "1", "read", A), (index, "2", "read", B)], &both).await;
        check(
            &[(index, "1", "read", ""), (index, "", "", A), (index, "2", "", ""), (index, "", "read", B)],
            &both,
        )
        .await;
        check(
            &[(index, "1", "read", ""), (index, "2", "read", ""), (index, "1", "", A), (index, "2", "", B)],
            &both,
        )
        .await;
    }
}

#[tokio::test]
async fn whole_calls_are_told_apart_with_no_id_or_one_id() {
    for (index, id) in [(None, ""), (Some(0), ""), (None, "1"), (Some(0), "1")] {
        check(&[(index, id, "read", A), (index, id, "read", B)], &[(id, "read", A), (id, "read", B)]).await;
    }
    check(&[(None, "", "glob", ""), (None, "", "read", A)], &[("", "glob", ""), ("", "read", A)]).await;
}

#[tokio::test]
async fn indexes_keep_interleaved_calls_apart() {
    let (first, second) = (Some(7), Some(usize::MAX));
    let fragments =
        [(first, "1", "read", ""), (second, "1", "read", ""), (first, "", "", A), (second, "", "", B)];
    check(&fragments, &[("1", "read", A), ("1", "read", B)]).await;
}

#[tokio::test]
async fn a_name_and_an_id_may_come_late_and_empty_values_never_overwrite() {
    for index in [None, Some(0)] {
        let fragments = [
            (index, "", "", &A[..3]),
            (index, "1", "read", ""),
            (index, "", "", &A[3..]),
            (index, "", "", ""),
        ];
        check(&fragments, &[("1", "read", A)]).await;
    }
}

#[tokio::test]
async fn a_name_may_come_in_pieces_or_with_every_fragment_and_an_id_may_change() {
    let (index, one) = (Some(0), [("1", "read", A)]);
    check(&[(index, "1", "re", ""), (index, "", "ad", A)], &one).await;
    check(&[(index, "1", "read", &A[..3]), (index, "1", "read", &A[3..]), (index, "1", "read", "")], &one)
        .await;
    check(&[(index, "1", "read", &A[..3]), (index, "2", "", &A[3..])], &one).await;
}

#[tokio::test]
async fn a_repeated_call_or_a_placeholder_leaves_one_call() {
    let index = Some(0);
    for (id, name) in [("1", "read"), ("", "")] {
        check(&[(index, "1", "read", "{}"), (index, id, name, A)], &[("1", "read", A)]).await;
        check(&[(index, "1", "read", A), (index, id, name, "{}")], &[("1", "read", A)]).await;
    }
    check(&[(index, "1", "read", A), (index, "1", "read", A)], &[("1", "read", A)]).await;
}

#[tokio::test]
async fn arguments_split_anywhere_give_the_same_call() {
    let arguments = r#" {"a":{},"b":[{"c":"é}{\""}]} "#;
    let places = || (0..=arguments.len()).filter(|&at| arguments.is_char_boundary(at));
    for (start, end) in
        places().flat_map(|start| places().filter(move |&end| end >= start).map(move |end| (start, end)))
    {
        let pieces = [&arguments[..start], &arguments[start..end], &arguments[end..]];
        for (index, id, name) in [(Some(0), "", ""), (None, "", ""), (Some(0), "1", "edit")] {
            let fragments =
                [(index, "1", "edit", pieces[0]), (index, id, name, pieces[1]), (index, id, name, pieces[2])];
            check(&fragments, &[("1", "edit", arguments)]).await;
        }
    }
}

#[tokio::test]
async fn what_the_engine_judges_is_passed_on_as_it_came() {
    let fragments = [(Some(0), "", "glob", ""), (Some(1), "1", "unknown", "not json"), (Some(2), "2", "", A)];
    check(&fragments, &[("", "glob", ""), ("1", "unknown", "not json"), ("2", "", A)]).await;
}

#[tokio::test]
async fn a_blank_fragment_is_no_call() {
    check(&[(Some(0), "", "", "")], &[]).await;
}

#[tokio::test]
async fn arguments_may_be_an_object() {
    let reply =
        reply(&stream_of([json!({"id": 1, "function": {"name": "read", "arguments": {"path": "a"}}})])).await;
    assert_eq!((&*reply.calls[0].id, &*reply.calls[0].arguments), ("1", A));
}

#[tokio::test]
async fn the_number_of_calls_is_bounded() {
    let calls =
        |count| stream_of((0..count).map(|index| json!({"index": index, "function": {"name": "glob"}})));
    assert_eq!(read_once(&calls(limits::CALLS)).await.unwrap().calls.len(), limits::CALLS);
    assert!(matches!(read_once(&calls(limits::CALLS + 1)).await, Err(Failure::TooLarge(_))));
}
