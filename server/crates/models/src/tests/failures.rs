use std::time::{Duration, SystemTime};

use scripted_model::Reply as Script;
use sidekeep_domain::FailureKind::*;

use super::*;

const SHORT: Duration = Duration::from_millis(100);

fn coded(status: u16, code: &str, message: &str) -> Script {
    Script::http(status, json!({"error": {"code": code, "message": message}}).to_string())
}

fn in_a_stream(code: &str, message: &str) -> Script {
    Script::text("Half").and_event(json!({"error": {"code": code, "message": message}}))
}

#[tokio::test]
async fn each_failure_has_the_kind_that_says_what_may_help() {
    let said = |status, should: &str| Script::error(status, "No").with_header("x-should-retry", should);
    let too_large =
        "Request too large for m on tokens per min (TPM). The input or output tokens must be reduced";
    let passing = [408, 409, 429, 502, 503, 529].map(|status| (Script::error(status, "Busy"), Passing));
    let others = [
        (Script::http(502, "<html>Bad gateway</html>"), Passing),
        (Script::text("Half").and_cut(), Passing),
        (in_a_stream("overloaded_error", "Busy"), Passing),
        (said(400, "true"), Passing),
        (Script::error(500, "Oops"), Unexplained),
        (in_a_stream("server_error", "Oops"), Unexplained),
        (Script::error(400, "No"), Refused),
        (said(400, "false"), RefusedForGood),
        (said(500, "false"), RefusedForGood),
        (Script::error(500, "image input is not supported - hint: provide the mmproj"), RefusedForGood),
        (in_a_stream("image_too_large", "Large"), RefusedForGood),
        (coded(429, "rate_limit_exceeded", too_large), TooLong),
        (Script::error(400, "Cannot truncate prompt with n_keep (15028) >= n_ctx (7424)"), TooLong),
        (Script::text("Half").with_finish("model_context_window_exceeded"), TooLong),
        (said(429, "false"), Final),
        (said(401, "true"), Final),
        (Script::error(400, "Your credit balance is too low"), Final),
        (in_a_stream("cyber_policy", "No"), Final),
        (coded(400, "content_policy_violation", "No"), Final),
        (Script::error(404, "No such model"), Final),
    ];
    for (script, kind) in passing.into_iter().chain(others) {
        let bench = Bench::new([script]);
        let failure = bench.failure().await;
        assert_eq!((failure.kind, bench.server.request_count()), (kind, 1), "{failure:?}");
    }
}

#[tokio::test]
async fn the_wait_that_a_provider_asks_for_is_found_wherever_it_stands() {
    let error = || Script::error(429, "Slow down");
    let quota = json!([{"error": {"message": "You exceeded your current quota", "details": [{"retryDelay": "0.25s"}]}}]);
    let limited = |words| in_a_stream("rate_limit_exceeded", words);
    for (script, milliseconds) in [
        (error().with_header("retry-after", "3600"), Some(3_600_000)),
        (error().with_header("retry-after", "999").with_header("retry-after-ms", "200"), Some(200)),
        (Script::http(429, quota.to_string()), Some(250)),
        (limited("Please try again in 45s. 3 requests are left."), Some(45_000)),
        (limited("Please try again in 1m26.5s."), Some(86_500)),
        (limited("Try again in 250ms"), Some(250)),
        (limited("Please retry after 20 seconds."), Some(20_000)),
        (limited("Try again in a while."), None),
        (limited("Try again in 1.2.3s"), None),
    ] {
        let failure = Bench::new([script]).failure().await;
        assert_eq!(failure.retry_after, milliseconds.map(Duration::from_millis), "{failure:?}");
    }
    let in_an_hour = httpdate::fmt_http_date(SystemTime::now() + Duration::from_hours(1));
    let failure = Bench::new([error().with_header("retry-after", &in_an_hour)]).failure().await;
    assert!((3500..=3600).contains(&failure.retry_after.unwrap().as_secs()));
    for senseless in ["-1", "NaN", "1e999", "soon", "Sun, 06 Nov 1994 08:49:37 GMT"] {
        assert_eq!(
            Bench::new([error().with_header("retry-after", senseless)]).failure().await.retry_after,
            None
        );
    }
}

#[tokio::test]
async fn a_broken_reply_says_what_had_been_counted_and_written() {
    let counted = event(json!({"choices": [], "usage": {"prompt_tokens": 70, "completion_tokens": 1}}));
    let failure = Bench::new([Script::raw(counted + &text("Half"))]).failure().await;
    assert_eq!((failure.usage.map(|usage| usage.input_tokens), failure.bytes_written), (Some(70), 4));
}

#[tokio::test]
async fn a_request_of_no_turn_is_tried_a_few_times_but_not_after_a_long_wait() {
    let busy = |wait| Script::error(503, "Busy").with_header("retry-after", wait);
    for (script, max_retries, requests, is_answered) in [
        (vec![busy("0"), Script::text("Hi")], None, 2, true),
        (vec![busy("0"); 9], None, 5, false),
        (vec![busy("0"); 9], Some(1), 2, false),
        (vec![busy("3600"), Script::text("Hi")], None, 1, false),
    ] {
        let mut bench = Bench::new(script);
        bench.endpoint.provider.max_retries = max_retries;
        let reply = bench.models.complete_soon(&bench.endpoint, &bench.request).await;
        assert_eq!((bench.server.request_count(), reply.is_ok()), (requests, is_answered));
    }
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
        bench.endpoint.provider.first_token_timeout = SHORT;
        assert_says(&bench.refusal().await, &["100ms", "providers.local.first_token_timeout"]);
    }
}

#[tokio::test]
async fn keep_alives_do_not_end_a_silence() {
    let empty_chunks = (0..1500).fold(Script::text("a"), |script, _| {
        script.and_raw(delta(json!({"content": "", "label": "x"}))).and_pause(SHORT / 4)
    });
    let mut bench = Bench::new([Script::text("a").and_endless_keep_alives(), empty_chunks]);
    bench.endpoint.provider.idle_timeout = SHORT;
    for _ in 0..2 {
        assert_says(&bench.refusal().await, &["providers.local.idle_timeout"]);
    }
}

#[tokio::test]
async fn a_slow_model_has_longer_than_the_idle_timeout_to_read_its_prompt() {
    let role = delta(json!({"role": "assistant", "content": null}));
    let mut bench =
        Bench::new([Script::raw(role).and_pause(SHORT * 3).and_raw(text("Hi") + &finish("stop"))]);
    (bench.endpoint.provider.idle_timeout, bench.endpoint.provider.first_token_timeout) =
        (SHORT, Duration::MAX);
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
