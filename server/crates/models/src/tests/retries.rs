use std::time::{Duration, SystemTime};

use scripted_model::Reply as Script;
use sidekeep_protocol::ErrorCode::ModelUnavailable;

use super::*;

const SHORT: Duration = Duration::from_millis(100);

fn busy(status: u16) -> Script {
    Script::error(status, "Busy").with_header("retry-after", "0")
}

#[tokio::test]
async fn a_passing_error_is_retried_with_the_same_request() {
    let bench = Bench::new([429, 500, 503, 529, 408].map(busy).into_iter().chain([Script::text("Hi")]));
    let (reply, progress) = bench.ask().await;
    assert_eq!((&*reply.unwrap().text, progress.len()), ("Hi", 6));
    assert!(bench.server.requests().iter().all(|request| request.body == bench.request.body));
}

#[tokio::test]
async fn a_retry_after_a_broken_stream_doubles_no_text() {
    let overloaded = json!({"error": {"type": "overloaded_error", "message": "Busy"}});
    let broken = [
        Script::text("Half").and_cut(),
        Script::text("Half").and_event(overloaded),
        Script::raw(text("Half")),
    ];
    let attempts = broken.map(|script| async {
        let (reply, progress) = Bench::new([script, Script::text("Whole")]).ask().await;
        assert_eq!(progress[0], Progress::Delta { kind: DeltaKind::Text, text: "Half".to_owned() });
        assert_eq!((&*reply.unwrap().text, &*shown(&progress, DeltaKind::Text)), ("Whole", "Whole"));
    });
    futures_util::future::join_all(attempts).await;
}

#[tokio::test]
async fn retries_end_at_the_setting() {
    for max_retries in [0, 3] {
        let mut bench = Bench::new(vec![busy(503); 9]);
        bench.endpoint.provider.max_retries = max_retries;
        let error = bench.ask().await.0.unwrap_err();
        assert_eq!(
            (error.error_code, bench.server.request_count()),
            (ModelUnavailable, max_retries as usize + 1)
        );
        assert_says(&error, &["503", "Busy", "providers.local.max_retries"]);
    }
}

#[tokio::test]
async fn a_gateways_error_page_is_retried_only_twice() {
    let bench =
        Bench::new(vec![Script::http(502, "<html>Bad gateway</html>").with_header("retry-after", "0"); 9]);
    let error = bench.ask().await.0.unwrap_err();
    assert_eq!((error.error_code, bench.server.request_count()), (ModelUnavailable, 3));
    assert_says(&error, &["HTML", "502", "providers.local.base_url"]);
}

#[tokio::test]
async fn the_wait_that_a_provider_asks_for_is_kept() {
    let error = || Script::error(429, "Slow down");
    let quota = json!([{"error": {"message": "You exceeded your current quota", "details": [{"retryDelay": "0.2s"}]}}]);
    for script in [
        error().with_header("retry-after", "0.2"),
        error().with_header("retry-after", "999").with_header("retry-after-ms", "200"),
        Script::http(429, quota.to_string()),
    ] {
        let bench = Bench::new([script, Script::text("Hi")]);
        let (_, progress) = bench.ask().await;
        assert!(
            matches!(&progress[0], Progress::Retrying { message } if message.ends_with("Retry 1 in 0.2s"))
        );
        assert!(
            bench.server.request(2).received - bench.server.request(1).received >= Duration::from_millis(200)
        );
    }
}

#[tokio::test]
async fn a_wait_past_the_limit_is_reported_instead() {
    let in_an_hour = httpdate::fmt_http_date(SystemTime::now() + Duration::from_hours(1));
    for wait in ["3600", &in_an_hour] {
        let error =
            Bench::new([Script::error(429, "Slow down").with_header("retry-after", wait)]).refusal().await;
        assert_says(&error, &["Slow down", "60 minutes"]);
    }
}

#[tokio::test]
async fn a_senseless_retry_after_gives_the_usual_backoff() {
    let attempts = ["-1", "NaN", "1e999", "soon", "Sun, 06 Nov 1994 08:49:37 GMT"].map(|wait| async move {
        let bench = Bench::new([busy(429).with_header("retry-after", wait), Script::text("Hi")]);
        assert_eq!(bench.answer().await, "Hi");
        assert!(
            bench.server.request(2).received - bench.server.request(1).received >= Duration::from_millis(500)
        );
    });
    futures_util::future::join_all(attempts).await;
}

#[tokio::test]
async fn keep_alives_do_not_put_off_the_first_token() {
    let role = delta(json!({"role": "assistant", "content": "", "reasoning_content": ""}));
    for script in [
        Script::empty().and_stall(),
        Script::raw(role).and_endless_keep_alives(),
        Script::raw(" \n").and_stall(),
    ] {
        let mut bench = Bench::new([script]);
        (bench.endpoint.provider.first_token_timeout, bench.endpoint.provider.max_retries) = (SHORT, 0);
        assert_says(&bench.refusal().await, &["100ms", "providers.local.first_token_timeout"]);
    }
}

#[tokio::test]
async fn keep_alives_do_not_end_a_silence_which_is_retried_once() {
    let empty_chunks = (0..1500).fold(Script::text("a"), |script, _| {
        script.and_raw(delta(json!({"content": "", "label": "x"}))).and_pause(SHORT / 4)
    });
    let mut bench = Bench::new([Script::text("a").and_endless_keep_alives(), empty_chunks]);
    bench.endpoint.provider.idle_timeout = SHORT;
    let error = bench.ask().await.0.unwrap_err();
    assert_eq!((error.error_code, bench.server.request_count()), (ModelUnavailable, 2));
    assert_says(&error, &["providers.local.idle_timeout"]);
}

#[tokio::test]
async fn a_slow_model_has_longer_than_the_idle_timeout_to_read_its_prompt() {
    let role = delta(json!({"role": "assistant", "content": null}));
    let mut bench =
        Bench::new([Script::raw(role).and_pause(SHORT * 3).and_raw(text("Hi") + &finish("stop"))]);
    (bench.endpoint.provider.idle_timeout, bench.endpoint.provider.first_token_timeout) =
        (SHORT, Duration::MAX);
    bench.endpoint.provider.max_retries = 0;
    assert_eq!(bench.answer().await, "Hi");
}

#[tokio::test]
async fn a_finished_reply_does_not_need_the_connection_to_end_well() {
    let finished = || Script::raw(text("Hi") + &finish("stop"));
    for script in
        [finished().and_cut(), finished().and_endless_keep_alives(), finished().and_raw(DONE).and_stall()]
    {
        let mut bench = Bench::new([script]);
        bench.endpoint.provider.idle_timeout = SHORT * 3;
        assert_eq!(bench.answer().await, "Hi");
    }
}

#[tokio::test]
async fn a_connection_is_used_again() {
    let bench = Bench::new(vec![Script::text("Hi"); 10]);
    for _ in 0..10 {
        bench.answer().await;
    }
    assert!(bench.server.requests().iter().all(|request| request.connection < 10));
}

#[tokio::test]
async fn dropping_the_call_hangs_up() {
    let Bench { server, endpoint, models, request } = Bench::new([Script::text("Hi").and_stall()]);
    let (news, mut heard) = tokio::sync::mpsc::unbounded_channel();
    let call = tokio::spawn(async move {
        models.complete(&endpoint, &request, |progress| news.send(progress).unwrap()).await
    });
    heard.recv().await.unwrap();
    call.abort();
    tokio::task::spawn_blocking(move || server.wait_for_hang_up(1)).await.unwrap();
}
