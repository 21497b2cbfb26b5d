use std::io::{Read, Write};
use std::net::TcpListener;
use std::thread;

use scripted_model::Reply as Script;
use sidekeep_protocol::ErrorCode::{self, *};

use super::*;
use crate::{address, limits};

const PAGE: &str = "\n<!DOCTYPE html><html><body>Sign in</body></html>";

async fn check(script: Script, code: ErrorCode, parts: &[&str]) {
    let error = Bench::new([script]).refusal().await;
    assert_eq!(error.error_code, code, "{error:?}");
    assert_says(&error, parts);
}

#[tokio::test]
async fn the_request_goes_out_as_written_with_the_key() {
    let bench = Bench::new([Script::text("Hi")]);
    assert_eq!(bench.answer().await, "Hi");
    let request = bench.server.request(1);
    assert_eq!((&*request.method, &*request.path), ("POST", "/v1/chat/completions"));
    assert_eq!(request.header("authorization"), Some(&*format!("Bearer {KEY}")));
    assert_eq!(request.header("content-type"), Some("application/json"));
    assert_eq!(request.body, bench.request.body);
}

#[tokio::test]
async fn a_base_url_may_end_in_a_slash_the_whole_path_or_a_query() {
    for (end, query) in [("/", ""), ("/chat/completions/", ""), ("?api-version=1", "?api-version=1")] {
        let mut bench = Bench::new([Script::text("Hi")]);
        bench.endpoint.provider.base_url += end;
        bench.endpoint.key = None;
        bench.answer().await;
        assert_eq!(bench.server.request(1).path, format!("/v1/chat/completions{query}"));
        assert_eq!(bench.server.request(1).header("authorization"), None);
    }
}

#[tokio::test]
async fn a_refused_key_names_its_variable() {
    let gemini = json!([{"error": {"code": 400, "message": "API key not valid. Pass another."}}]).to_string();
    for script in [Script::error(401, "No"), Script::http(403, ""), Script::http(400, gemini)] {
        check(script, ModelAuth, &["LOCAL_KEY", "providers.local.api_key_env"]).await;
    }
}

#[tokio::test]
async fn a_wrong_address_or_model_names_the_setting() {
    let base_url = "providers.local.base_url";
    check(Script::error(404, "No model big"), ModelRejected, &["No model big", "404", base_url]).await;
    check(Script::http(405, "Not Allowed"), ModelRejected, &["Not Allowed", base_url]).await;
    check(Script::error(400, "Bad temperature"), ModelRejected, &["Bad temperature", "parameters"]).await;
    for status in [200, 403, 404] {
        check(Script::http(status, PAGE), ModelRejected, &["HTML", base_url]).await;
    }
    for body in ["Ollama is running", r#"{"status": "ok"}"#, "[1, 2]", "{]"] {
        check(Script::http(200, body), ModelRejected, &["not with a model's reply", base_url]).await;
    }
}

#[tokio::test]
async fn a_spent_quota_is_not_retried() {
    let spent = json!({"error": {"message": "Pay", "code": "insufficient_quota"}}).to_string();
    for script in [Script::http(429, spent), Script::error(402, "Pay")] {
        check(script, ModelRejected, &["quota", "Pay"]).await;
    }
}

#[tokio::test]
async fn context_overflow_has_its_own_code() {
    let upstream =
        json!({"error": {"message": "Provider returned error", "metadata": {"raw": "prompt is too long"}}});
    for script in [
        Script::http(400, include_str!("../../captures/chat-overflow.json")),
        Script::error(400, "This model's maximum context length is 8192 tokens."),
        Script::error(400, "The input token count (9) exceeds the maximum number of tokens allowed (8)."),
        Script::http(400, upstream.to_string()),
        Script::error(500, "Context size has been exceeded."),
        Script::http(413, PAGE),
    ] {
        check(script, ContextOverflow, &["new session"]).await;
    }
}

#[tokio::test]
async fn a_refused_connection_fails_at_once() {
    // Bound, so that nobody else has the port, but not listening.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let (mut bench, address) = (Bench::new([]), socket.local_addr().unwrap());
    bench.endpoint.provider.base_url = format!("http://{address}/v1?key=hunter2");
    let error = bench.refusal().await;
    assert_eq!(error.error_code, ModelUnreachable);
    assert_says(&error, &[&format!("http://{address}/v1"), "refused", "providers.local.base_url"]);
    assert!(!error.message.contains("hunter2"), "{error:?}");
}

#[tokio::test]
async fn https_to_a_plain_server_fails_at_once() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let mut bench = Bench::new([]);
    bench.endpoint.provider.base_url = format!("https://{}/v1", listener.local_addr().unwrap());
    thread::spawn(move || {
        let (mut socket, _) = listener.accept().unwrap();
        socket.write_all(b"HTTP/1.1 400 Bad Request\r\n\r\n").unwrap();
        socket.read_to_end(&mut Vec::new()).ok();
    });
    let error = bench.refusal().await;
    assert_eq!(error.error_code, ModelUnreachable);
    assert_says(&error, &["TLS", "providers.local.base_url"]);
}

#[tokio::test]
async fn an_address_that_is_no_url_or_holds_a_password_is_a_config_error() {
    let server = ScriptedModel::start();
    let with_password = server.base_url().replace("//", "//user:hunter2@");
    for base_url in ["", "user:hunter2@localhost/v1", "http://user:hunter2@[/v1", &with_password] {
        let mut bench = Bench::new([]);
        bench.endpoint.provider.base_url = base_url.to_owned();
        let error = bench.refusal().await;
        assert_eq!(error.error_code, ConfigInvalid);
        assert!(!error.message.contains("hunter2"), "{error:?}");
    }
}

#[tokio::test]
async fn a_redirect_is_not_followed() {
    let elsewhere = ScriptedModel::start();
    for status in [301, 302, 307, 308] {
        let script = Script::http(status, "").with_header("location", &elsewhere.base_url());
        check(script, ModelRejected, &[&elsewhere.base_url(), "providers.local.base_url"]).await;
    }
    assert_eq!(elsewhere.request_count(), 0);
}

#[tokio::test]
async fn a_key_unfit_for_a_header_is_not_sent_or_shown() {
    for key in ["hunter2\r\nx-other: 1", "hunter2\0", "“hunter2”", " \n"] {
        let mut bench = Bench::new([]);
        bench.endpoint.key = Some(Secret::new(key));
        let error = bench.refusal().await;
        assert_eq!((error.error_code, bench.server.request_count()), (ModelAuth, 0));
        assert_says(&error, &["header", "LOCAL_KEY"]);
        assert!(!error.message.contains("hunter2"), "{error:?}");
    }
}

#[tokio::test]
async fn a_key_loses_the_line_end_of_the_file_it_came_from() {
    let mut bench = Bench::new([Script::text("Hi")]);
    bench.endpoint.key = Some(Secret::new(format!("\u{feff}{KEY}\r\n")));
    bench.answer().await;
    assert_eq!(bench.server.request(1).header("authorization"), Some(&*format!("Bearer {KEY}")));
}

#[tokio::test]
async fn credentials_that_a_provider_quotes_are_hidden() {
    let mut bench = Bench::new([]);
    bench.endpoint.provider.base_url += "?key=hun%40ter2";
    bench.server.respond_with(|request| {
        let sent = request.header("authorization").unwrap();
        Script::error(401, &format!("<{sent}> <hun@ter2> <{}>", request.path))
    });
    assert_says(
        &bench.refusal().await,
        &["<Bearer [hidden]> <[hidden]> </v1/chat/completions?key=[hidden]>"],
    );
}

#[tokio::test]
async fn an_endless_error_gives_one_short_line_with_no_control_character() {
    let words = format!("a\n\u{1b}[2Jb {}", "é".repeat(limits::ERROR_BODY));
    let error = Bench::new([Script::http(400, words).and_endless_keep_alives()]).refusal().await;
    assert_says(&error, &["a [2Jb éé", "é…"]);
    assert!(error.message.chars().count() < limits::QUOTE + 200);
}

#[test]
fn every_spelling_of_this_machine_is_loopback() {
    let is_loopback = |host: &str| address::is_loopback(&format!("http://{host}:1/v1").parse().unwrap());
    for host in [
        "localhost",
        "LOCALHOST.",
        "a.localhost",
        "127.9.9.9",
        "127.1",
        "0.0.0.0",
        "[::1]",
        "[::ffff:127.0.0.1]",
    ] {
        assert!(is_loopback(host), "{host}");
    }
    for host in ["localhost.example", "notlocalhost", "127.0.0.1.example", "192.0.2.1", "[2001:db8::1]"] {
        assert!(!is_loopback(host), "{host}");
    }
}
