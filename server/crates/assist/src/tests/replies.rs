use serde_json::json;
use sidekeep_domain::Reply;
use sidekeep_protocol::facts::{Finish, Opaque};

use super::{attached, exchange, model};
use crate::{Advice, Exchange, Skip, Wanted, ask};

fn interpret(turns: &[Exchange], wanted: Wanted, text: &str, finish: Finish) -> Result<Advice, Skip> {
    let reply =
        Reply { text: text.to_owned(), calls: Vec::new(), finish, usage: None, opaque: Opaque::new() };
    ask(turns, wanted, &model(None)).unwrap().interpret(&reply)
}

fn read(text: &str) -> Result<Advice, Skip> {
    interpret(&[exchange("Fix the parser", "Fixed.")], Wanted::BOTH, text, Finish::Stop)
}

fn advice(recap: &str, suggestion: &str) -> Result<Advice, Skip> {
    Ok(Advice { recap: recap.to_owned(), suggestion: suggestion.to_owned() })
}

#[test]
fn json_is_found_bare_in_a_fence_or_in_prose() {
    let object = r#"{ "recap": "Fixed {\"a\"} and </think>.", "suggestion": "Go on.", "why": {"a": 1} }"#;
    for text in [
        object.to_owned(),
        format!("```json\r\n{object}\r\n```"),
        format!("Sure {{ \"here it is: {object} Hope that helps }} {{\"x\": 1}}"),
        format!("The form is {{\"recap\": \"...\"}}, so: {object}"),
        format!("<think>{{\"recap\": \"A draft\"}}</think>{object}"),
        format!("{{\"result\": {object}}}{}", "{x} ".repeat(100)),
    ] {
        assert_eq!(read(&text), advice("Fixed {\"a\"} and </think>.", "Go on."), "{text}");
    }
}

#[test]
fn neither_a_nested_object_nor_the_form_passes_for_the_answer() {
    let real = r#"{"recap": "Fixed <a> and <b>", "suggestion": ""}"#;
    for text in [
        format!(r#"{real} I used the format {{"recap": "<text>", "suggestion": "<text>"}}"#),
        format!(r#"{real} The form was {{"recap": "...", "suggestion": "..."}}"#),
        format!(r#"{real} as in {{"recap": "string", "suggestion": "string"}}, or {{"suggestion": null}}"#),
        format!(r#"{{"recap": "A draft", "suggestion": "Go on."}} Or rather: {real}"#),
        real.replace('}', r#", "meta": {"recap": "Inner", "suggestion": "Inner"}}"#),
    ] {
        assert_eq!(read(&text), advice("Fixed <a> and <b>", ""), "{text}");
    }
    assert_eq!(read(r#"{"recap": "a", "suggestion": "b", "meta": {"suggestion": null}}"#), advice("a", "b"));
    assert_eq!(read(r#"{"recap": "<about 20 words>", "suggestion": ""}"#), Err(Skip::Unusable));
    let (wanted, text) =
        (Wanted { recap: false, suggestion: true }, r#"{"suggestion": "b"} {"suggestion": "…"}"#);
    assert_eq!(interpret(&[exchange("a", "b")], wanted, text, Finish::Stop), advice("", "b"));
}

#[test]
fn an_empty_suggestion_is_a_success_that_keeps_the_recap() {
    for empty in [json!(""), json!(null), json!(" None. "), json!("N/A"), json!("..."), json!([])] {
        assert_eq!(read(&json!({"recap": "Fixed.", "suggestion": empty}).to_string()), advice("Fixed.", ""));
    }
    assert_eq!(read(r#"{"recap": "Fixed."}"#), advice("Fixed.", ""));
}

#[test]
fn only_enabled_fields_are_kept() {
    let only = |recap: bool, text| {
        interpret(&[exchange("a", "b")], Wanted { recap, suggestion: !recap }, text, Finish::Stop)
    };
    let both = r#"{"recap": "Fixed.", "suggestion": "Go on."}"#;
    assert_eq!(only(true, both), advice("Fixed.", ""));
    assert_eq!(only(false, both), advice("", "Go on."));
    assert_eq!(only(false, r#"{"suggestion": ""}"#), advice("", ""));
    assert_eq!(only(false, r#"{"recap": "Fixed."}"#), Err(Skip::Unusable));
}

#[test]
fn fields_are_clamped_to_one_line_of_plain_characters() {
    let of =
        |recap: &str, suggestion: &str| read(&json!({"recap": recap, "suggestion": suggestion}).to_string());
    let letters = |count| "é".repeat(count);
    assert_eq!(of(&letters(320), &letters(500)), advice(&letters(320), &letters(500)));
    assert_eq!(of(&letters(321), &letters(501)), advice(&(letters(319) + "…"), &(letters(499) + "…")));
    assert_eq!(of(" a\r\n\u{1b}[2Jb ", "c\n\nd"), advice("a [2Jb", "c d"));
}

#[test]
fn a_reply_with_nothing_to_use_is_skipped() {
    for text in
        ["", "All fixed.", r#"{"recap": "Fix"#, r#"{"recap": 7}"#, r#"{"recap": "...", "suggestion": ""}"#]
    {
        assert_eq!(read(text), Err(Skip::Unusable), "{text}");
    }
    // Trying every brace here would take hours.
    for piece in ["{", "{\"", "{\"a\":", "{\"a\":[1,"] {
        assert_eq!(read(&piece.repeat(200_000)), Err(Skip::Unusable));
    }
}

#[test]
fn output_used_up_on_reasoning_is_skipped() {
    assert_eq!(read(r#"<think>Perhaps {"recap": "A draft"}"#), Err(Skip::CutShort));
    assert_eq!(interpret(&[exchange("a", "b")], Wanted::BOTH, "", Finish::Length), Err(Skip::CutShort));
}

#[test]
fn a_field_in_a_script_that_the_user_never_wrote_is_dropped() {
    let is_kept = |turns: &[Exchange], suggestion: &str| {
        let text = json!({"recap": "Fixed.", "suggestion": suggestion}).to_string();
        let advice = interpret(turns, Wanted::BOTH, &text, Finish::Stop).unwrap();
        assert_eq!(advice.recap, "Fixed.");
        !advice.suggestion.is_empty()
    };
    let quote = json!({"kind": "terminal_selection", "quote": "файл не найден"});
    let english = [attached("Why does it print this?\n```\n找不到文件\n```", &[quote], "Это ошибка.")];
    for foreign in ["Продолжай.", "«Продолжай»", "继续。", "src/a.rsを直して", "계속해", "Fix the 错误 now"]
    {
        assert!(!is_kept(&english, foreign), "{foreign}");
    }
    assert!(is_kept(&english, "Translate \"файл не найден\" and `用户` in docs/справка.md"));

    let russian = [exchange("Почини тест", "Done."), exchange("ok", "Done.")];
    assert!(is_kept(&russian, "Продолжай с parser.rs") && !is_kept(&russian, "继续。"));
    assert!(is_kept(&[exchange("ok", "Done.")], "继续。"));
}
