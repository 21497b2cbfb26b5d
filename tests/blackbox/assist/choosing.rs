//! Which model is asked.

use serde_json::json;

use super::*;

/// With no `small_model`, and a provider that gives `list` for its models.
fn unnamed(list: Reply) -> Setup {
    let setup = setup("1h");
    setup.project.unset("small_model");
    setup.project.model.intercept(move |request| {
        if is_listing(request) {
            return Some(list.clone());
        }
        request.tools().is_empty().then(|| advice(RECAP, ""))
    });
    setup
}

fn listing(names: &[&str]) -> Reply {
    let entries: Vec<_> = names.iter().map(|name| json!({ "id": name })).collect();
    Reply::http(200, json!({ "data": entries }).to_string())
}

fn is_listing(request: &Request) -> bool {
    request.path.ends_with("/models")
}

fn listings(project: &Project) -> usize {
    project.model.requests().iter().filter(|request| is_listing(request)).count()
}

/// The model that makes a recap of a new session.
#[track_caller]
fn chosen(rpc: &mut Rpc) -> Value {
    let session = answered(rpc);
    generate(rpc, &session);
    written(rpc, &session)[0]["model"].take()
}

#[test]
fn a_named_model_comes_first_then_small_model_and_neither_needs_a_list() {
    let Setup { project, small } = unnamed(listing(&["gpt-5-nano"]));
    project.set("small_model", "other/small");
    let mut rpc = project.rpc();
    assert_eq!(chosen(&mut rpc), "other/small");
    assert_eq!(small.request(1).json()["model"], "small");

    let session = answered(&mut rpc);
    rpc.call("generateAssist", json!({"sessionId": session, "model": "test/named"}));
    assert_eq!(last_request(&project.model).json()["model"], "named");
    assert_eq!((listings(&project), small.request_count()), (0, 1));
}

#[test]
fn a_configured_small_model_needs_no_list() {
    let Setup { project, .. } = unnamed(listing(&["gpt-5-nano"]));
    project.set("providers.test.models.gpt-5-mini.context_window", 100_000);
    assert_eq!(chosen(&mut project.rpc()), "test/gpt-5-mini");
    assert_eq!(listings(&project), 0);
}

#[test]
fn the_providers_list_is_asked_for_once_and_gives_the_first_family() {
    let Setup { project, .. } = unnamed(listing(&["big", "gpt-5-mini", "claude-haiku-4-5"]));
    let mut rpc = project.rpc();
    assert_eq!([chosen(&mut rpc), chosen(&mut rpc)], ["test/claude-haiku-4-5"; 2]);
    assert_eq!(last_request(&project.model).json()["model"], "claude-haiku-4-5");
    assert_eq!(listings(&project), 1);
}

#[test]
fn failing_that_it_is_the_sessions_own_and_never_another_providers() {
    for list in [listing(&["big"]), Reply::error(500, "No."), Reply::http(200, "<html>")] {
        let Setup { project, small } = unnamed(list);
        project.set("providers.other.models.gpt-5-nano.context_window", 100_000);
        let mut rpc = project.rpc();
        assert_eq!([chosen(&mut rpc), chosen(&mut rpc)], ["test/scripted"; 2]);
        assert_eq!((listings(&project), small.request_count()), (1, 0));
    }
}

#[test]
fn the_provider_is_that_of_the_last_answer_even_after_a_switch() {
    let Setup { project, small } = unnamed(listing(&["gpt-5-mini"]));
    project.set("providers.other.models.gpt-5-nano.context_window", 100_000);
    let mut rpc = project.rpc();
    let session = answered(&mut rpc);
    rpc.call("setModel", json!({"sessionId": session, "model": "other/big"}));
    generate(&mut rpc, &session);
    assert_eq!(written(&mut rpc, &session)[0]["model"], "test/gpt-5-mini");
    assert_eq!(small.request_count(), 0);
}

#[test]
fn with_no_key_for_the_small_model_nothing_is_called_in_its_place() {
    let Setup { project, small } = setup("10ms");
    project.set("providers.other.api_key_env", "A_KEY_THAT_IS_NOT_SET");
    let mut rpc = project.rpc();
    let session = answered(&mut rpc);
    assert_unavailable(&mut rpc, &session, "A_KEY_THAT_IS_NOT_SET");
    settle(&project, rpc);
    assert_eq!((project.model.request_count(), small.request_count()), (1, 0));
    assert!(!kinds(&project.events(&session)).contains(&"AssistGenerated"));
}
