use scripted_model::{Gate, Reply as Scripted};
use sidekeep_protocol::ErrorCode;

use super::*;

async fn list(answer: Scripted) -> Result<Vec<String>, SystemError> {
    let bench = Bench::new([answer]);
    bench.models.list(&bench.endpoint).await.map(|listed| listed.into_keys().collect())
}

#[tokio::test]
async fn models_are_listed_in_order_and_without_names_that_cannot_be_used() {
    let data = json!([
        {"id": "b"}, {"id": "models/gemini", "owned_by": "google"}, {"id": "models/a.gguf"}, {"id": "b"},
        {"id": "\u{1b}[2J"}, {"id": ""}, {"id": 7}, {"id": "x".repeat(2000)}, null,
    ]);
    let mut bench = Bench::new([Scripted::http(200, json!({"data": data}).to_string())]);
    bench.endpoint.provider.base_url += "/chat/completions";
    assert_eq!(
        Vec::from_iter(bench.models.list(&bench.endpoint).await.unwrap().into_keys()),
        ["b", "gemini", "models/a.gguf"]
    );
    let request = bench.server.request(1);
    assert_eq!((request.method.as_str(), request.path.as_str()), ("GET", "/v1/models"));
    assert_eq!(request.header("authorization").unwrap(), format!("Bearer {KEY}"));
    assert!(list(Scripted::http(200, r#"{"object":"list","data":null}"#)).await.unwrap().is_empty());
}

#[tokio::test]
async fn a_failed_listing_is_not_tried_again_and_names_its_provider() {
    for (answer, code) in [
        (Scripted::error(401, KEY), ErrorCode::ModelAuth),
        (Scripted::error(503, "busy"), ErrorCode::ModelUnavailable),
        (Scripted::http(200, "<html>"), ErrorCode::ModelRejected),
        (Scripted::http(200, "{}"), ErrorCode::ModelRejected),
        (Scripted::http(200, vec![b' '; crate::limits::EVENT + 1]), ErrorCode::LimitExceeded),
    ] {
        let error = list(answer).await.unwrap_err();
        assert_says(&error, &[]);
        assert!(error.error_code == code && !error.message.contains(KEY), "{error:?}");
    }
}

#[tokio::test]
async fn a_listing_that_never_comes_is_given_up() {
    assert_says(&list(Scripted::gate(&Gate::new())).await.unwrap_err(), &["did not list its models"]);
}
