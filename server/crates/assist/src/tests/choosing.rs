use crate::{Candidates, choose_model};

fn names(list: &str) -> Vec<String> {
    list.split_whitespace().map(str::to_owned).collect()
}

fn among(configured: &str, listed: &str) -> String {
    let (configured, listed) = (&names(configured), &names(listed));
    choose_model(&Candidates {
        provider: "p",
        configured,
        listed,
        session_model: "p/big",
        ..Default::default()
    })
}

#[test]
fn a_request_comes_first_and_then_the_setting() {
    let listed = &names("gpt-5-nano");
    let set = Candidates { small_model: Some("q/set"), provider: "p", listed, ..Default::default() };
    assert_eq!(choose_model(&Candidates { requested: Some("r/asked"), ..set }), "r/asked");
    assert_eq!(choose_model(&Candidates { requested: Some(""), ..set }), "q/set");
}

#[test]
fn families_come_in_order_and_the_sessions_model_last() {
    let order = names(
        "openai/gpt-5.6-luna models/gemini-2.5-flash-lite gemini-3.8-flash Claude-Haiku-4-5 gpt-5-nano gpt-5.4-mini big",
    );
    for (first, name) in order.iter().enumerate() {
        let listed: Vec<_> = order[first..].iter().rev().cloned().collect();
        assert_eq!(among("", &listed.join(" ")), format!("p/{name}"));
    }
}

#[test]
fn look_alikes_and_variants_are_passed_over() {
    let listed = "gemini-2.5-pro gemini-embedding-001 gemini-2.5-flash-image gemini-2.5-flash-preview-tts \
                  gemini-live-2.5-flash gpt-4o-mini-audio-preview gpt-4o-mini-transcribe gpt-image-1-mini \
                  gpt-realtime-mini gpt-5.1-codex-mini gpt-4o-mini-search-preview ft:gpt-4o-mini:acme o4-mini \
                  minimax-m2 google/gemini-2.0-flash-exp:free";
    assert_eq!(among("", listed), "p/big");
}

#[test]
fn a_named_or_configured_small_model_settles_it_with_no_list() {
    assert_eq!(among("big gpt-4o-mini", "gpt-5-nano gpt-5-mini"), "p/gpt-4o-mini");
    let (big, small) = (&names("big"), &names("big gpt-4o-mini"));
    let open = Candidates { configured: big, ..Default::default() };
    assert!(open.needs_a_list());
    assert!(!Candidates { configured: small, ..open }.needs_a_list());
    assert!(!Candidates { small_model: Some("q/set"), ..open }.needs_a_list());
    assert!(!Candidates { requested: Some("q/asked"), ..open }.needs_a_list());
}

#[test]
fn within_a_family_the_stable_then_the_newest_wins() {
    for (listed, best) in [
        ("gpt-4.1-mini gpt-4o-mini-2024-07-18", "gpt-4.1-mini"),
        ("gpt-5-mini-2025-08-07 gpt-5-mini gpt-4.1-mini", "gpt-5-mini"),
        ("gpt-5.10-mini gpt-5.4-mini", "gpt-5.10-mini"),
        (
            "claude-3-5-haiku-latest claude-haiku-4-5-20251001 claude-3-haiku-20240307",
            "claude-haiku-4-5-20251001",
        ),
        ("gemini-3-flash-preview gemini-2.5-flash gemini-2.5-flash-001", "gemini-2.5-flash"),
        ("gemini-2.5-flash gemini-flash-latest", "gemini-flash-latest"),
    ] {
        assert_eq!(among("", listed), format!("p/{best}"));
    }
}
